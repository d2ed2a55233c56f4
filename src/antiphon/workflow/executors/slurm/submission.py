"""Job submission through submitit."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from antiphon.errors import AntiphonError, import_extra
from antiphon.workflow.executors.slurm.environment import use_sbatch_environment
from antiphon.workflow.executors.slurm.jobs import run_slurm_command
from antiphon.workflow.executors.slurm.options import SlurmOptions
from antiphon.workflow.stage import JobKind

# A job receives SIGUSR2 this long before its time limit.
SIGNAL_LEAD_SECONDS = 90
# Effectively unlimited, because a job is requeued only if it has made progress.
_MAX_REQUEUES = 1_000_000


def check_cluster(cache: Path, options: SlurmOptions) -> None:
    """Raise if Slurm is unavailable or would reject any kind of job."""
    import_extra("submitit", "slurm")
    if not all(map(shutil.which, ("sbatch", "squeue", "srun"))):
        raise AntiphonError(
            "--slurm requires sbatch, squeue and srun on PATH. Run on a cluster, or remove --slurm."
        )
    if set(str(cache)) & set("%\\\n'"):
        raise AntiphonError(
            f"Slurm cannot use the path {cache}. "
            "Choose an --out without %, backslashes, newlines or single quotes."
        )
    for kind in get_args(JobKind):
        flags = [
            f"--{name}" if value is True else f"--{name}={value}"
            for name, value in options.get_sbatch_flags(kind).items()
        ]
        try:
            with use_sbatch_environment(options.get_sbatch_overrides(kind)):
                run_slurm_command("sbatch", "--test-only", *flags, "--wrap=true")
        except AntiphonError as error:
            raise AntiphonError(
                f"Slurm rejects the {kind} jobs ({' '.join(flags)}); "
                f"change slurm.{kind} in the recipe. {error}"
            ) from error


def submit_job(
    task: Callable[[], None], job_directory: Path, options: SlurmOptions, kind: JobKind
) -> str:
    """Submit `task` and return the job id. The job is named after, and logs to, `job_directory`."""
    submitit, cpus = import_extra("submitit", "slurm"), options.get_resources(kind).cpus
    executor = submitit.SlurmExecutor(job_directory, max_num_timeout=_MAX_REQUEUES)
    flags = options.get_sbatch_flags(kind) | {"job-name": job_directory.name}
    executor.update_parameters(
        # submitit spells its defaults with underscores, and a flag must not appear twice.
        additional_parameters={name.replace("-", "_"): value for name, value in flags.items()},
        ntasks_per_node=1,
        signal_delay_s=SIGNAL_LEAD_SECONDS,
        stderr_to_stdout=True,
        wckey=None,
        setup=[f"export OMP_NUM_THREADS={cpus} OPENBLAS_NUM_THREADS={cpus}"],
        srun_args=[f"--cpus-per-task={cpus}"],  # Some versions of srun do not inherit it.
    )
    try:
        with use_sbatch_environment(options.get_sbatch_overrides(kind)):
            return executor.submit(task).job_id
    except submitit.core.utils.FailedJobError as error:
        raise AntiphonError(f"sbatch failed: {' '.join(str(error).split())}") from error
