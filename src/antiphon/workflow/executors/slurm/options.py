"""The `slurm` section of a recipe. It is not part of any cache key."""

from typing import Annotated

from pydantic import Field, PositiveInt, StrictBool, StrictInt, StringConstraints

from antiphon.options import Options
from antiphon.workflow.executors.slurm.environment import get_default_clusters
from antiphon.workflow.stage import JobKind

# Flags are written into a shell script, where a newline would start a command.
_FlagName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z-]*$")]
_FlagValue = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]+$")]
SbatchFlags = dict[_FlagName, StrictBool | StrictInt | _FlagValue]


class JobResources(Options):
    cpus: PositiveInt = 4
    gpus: int = Field(default=0, ge=0)
    memory_gb: PositiveInt = 16
    minutes: int = Field(default=240, ge=2)
    """The time limit. A job that reaches it saves a checkpoint and is requeued."""
    sbatch: SbatchFlags = Field(default_factory=dict)
    """Other `sbatch` options, by their long names."""


class GpuJobResources(JobResources):
    gpus: int = Field(default=1, ge=0)


class SlurmOptions(Options):
    data: JobResources = JobResources()
    training: GpuJobResources = GpuJobResources()
    decoding: GpuJobResources = GpuJobResources()
    sbatch: SbatchFlags = Field(default_factory=dict)
    """`sbatch` options for every job. Those of a job kind take precedence."""
    max_jobs: PositiveInt = Field(alias="jobs", default=64)
    """The maximum number of pending and running jobs."""
    max_shards: PositiveInt = Field(alias="shards", default=8)
    """The maximum number of jobs for one decoding stage."""

    def get_resources(self, kind: JobKind) -> JobResources:
        return getattr(self, kind)

    def get_sbatch_overrides(self, kind: JobKind) -> dict[str, bool | int | str]:
        """Return the recipe's `sbatch` options for `kind`, including those that are false."""
        options = [*self.sbatch.items(), *self.get_resources(kind).sbatch.items()]
        return {"clusters" if name == "cluster" else name: value for name, value in options}

    def get_clusters(self, kind: JobKind) -> str | None:
        """Return the value of `--clusters` for `kind`, or None for the local cluster."""
        clusters = self.get_sbatch_flags(kind).get("clusters")
        return None if clusters is None else str(clusters)

    def get_sbatch_flags(self, kind: JobKind) -> dict[str, bool | int | str]:
        resources, overrides = self.get_resources(kind), self.get_sbatch_overrides(kind)
        flags: dict[str, bool | int | str] = {
            "cpus-per-task": resources.cpus,
            "time": resources.minutes,
        }
        # Slurm rejects memory or GPUs that are requested by two different flags.
        if not any(name.startswith("mem-per") for name in overrides):
            flags["mem"] = f"{resources.memory_gb}G"
        if resources.gpus and not any(name.startswith("gpus") for name in overrides):
            flags["gres"] = f"gpu:{resources.gpus}"
        flags |= {"requeue": True, "clusters": get_default_clusters() or False, **overrides}
        return {name: value for name, value in flags.items() if value is not False}
