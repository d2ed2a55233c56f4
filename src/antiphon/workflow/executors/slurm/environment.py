"""The environment variables that `sbatch` may see. They override a job script's options."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from antiphon.errors import import_extra

# A variable is SBATCH_ and its option's long name, with these exceptions.
_VARIABLES_BY_OPTION = {
    "bb": ["SBATCH_BURST_BUFFER"],
    "cpu-freq": ["SBATCH_CPU_FREQ_REQ"],
    "segment": ["SBATCH_SEGMENT_SIZE"],
    "switches": ["SBATCH_REQ_SWITCH", "SBATCH_WAIT4SWITCH"],
}
# The recipe always decides these: the cluster, the resources, and how a job runs and is tracked.
_RESERVED_PREFIXES = ("SBATCH_CPUS_PER_", "SBATCH_GPUS", "SBATCH_MEM_PER_")
_RESERVED_VARIABLES = {
    "SBATCH_ARRAY_INX",
    "SBATCH_CLUSTERS",
    "SBATCH_ERROR",
    "SBATCH_EXPORT",
    "SBATCH_GRES",
    "SBATCH_JOB_NAME",
    "SBATCH_NO_REQUEUE",
    "SBATCH_OPEN_MODE",
    "SBATCH_OUTPUT",
    "SBATCH_REQUEUE",
    "SBATCH_SIGNAL",
    "SBATCH_TIMELIMIT",
    "SBATCH_TRES_PER_TASK",
    "SBATCH_WAIT",
}


def get_default_clusters() -> str | None:
    """Return the `--clusters` that the environment sets, in the order in which `sbatch` does."""
    return os.environ.get("SLURM_CLUSTERS") or os.environ.get("SBATCH_CLUSTERS") or None


@contextmanager
def use_sbatch_environment(option_names: Iterable[str]) -> Iterator[None]:
    """Hide the variables that would override `option_names`, and keep the user's other defaults.

    If the build is itself a job, this also hides its allocation, which a new job must not inherit.
    """
    overriding_variables = set(_RESERVED_VARIABLES)
    for name in option_names:
        regular_variable = f"SBATCH_{name.upper().replace('-', '_')}"
        overriding_variables.update(_VARIABLES_BY_OPTION.get(name, [regular_variable]))
    preserved_variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(("SLURM_CONF", "SBATCH_"))
        and not (name in overriding_variables or name.startswith(_RESERVED_PREFIXES))
    }
    with import_extra("submitit", "slurm").helpers.clean_env():
        os.environ.update(preserved_variables)
        yield
