"""The Slurm jobs submitted for a cache, and their states."""

import hashlib
import os
import shlex
import shutil
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from antiphon.errors import AntiphonError
from antiphon.files import read_json, write_json
from antiphon.workflow.sharding import Shard

JOBS_DIRECTORY, MANIFEST_FILE, ERROR_FILE = "jobs", "job.json", "error.txt"
# Marks a job that a build has seen terminate, so that Slurm need not be queried about it again.
TERMINATED_FILE = "over"
_TERMINAL_STATES = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}


@dataclass(frozen=True)
class JobManifest:
    """The work assigned to a job, stored in a directory that has the job's name.

    It is written before submission, so the next build finds every job of a killed build.
    """

    directory: Path
    kind: str
    # The request ids of the job's stages, and their directory names where those were known.
    claims: tuple[str, ...]
    shard: Shard
    shared: bool  # whether the job runs several short stages
    clusters: str | None  # the value of `--clusters`, or None for the local cluster

    @classmethod
    def create_in_cache(
        cls,
        cache: Path,
        label: str,
        kind: str,
        claims: Sequence[str],
        shard: Shard,
        shared: bool,
        clusters: str | None,
    ) -> Self:
        job_name = f"{label}-{uuid.uuid4().hex[:6]}-{_hash_cache_path(cache)}"
        directory = cache / JOBS_DIRECTORY / job_name
        shard_fields = [shard.index, shard.shard_count]
        record = {"kind": kind, "claims": list(claims), "shard": shard_fields, "shared": shared}
        write_json(directory / MANIFEST_FILE, record | {"clusters": clusters})
        return cls.load(directory)

    @classmethod
    def load(cls, directory: Path) -> Self:
        record = read_json(directory / MANIFEST_FILE)
        shard = Shard(*record["shard"])
        claims, clusters = tuple(record["claims"]), record.get("clusters")
        return cls(directory, record["kind"], claims, shard, record["shared"], clusters)


@dataclass(frozen=True)
class SlurmJob:
    id: str
    state: str
    reason: str = ""  # why it is pending

    @property
    def is_active(self) -> bool:
        return self.state not in _TERMINAL_STATES


def query_jobs(manifests: Sequence[JobManifest]) -> dict[JobManifest, SlurmJob]:
    """Return the jobs that `squeue` lists. It drops a job some minutes after termination.

    submitit would call `sacct`, which returns nothing on a cluster without accounting.
    """
    jobs: dict[JobManifest, SlurmJob] = {}
    for clusters in dict.fromkeys(manifest.clusters for manifest in manifests):
        by_name = {
            manifest.directory.name: manifest
            for manifest in manifests
            if manifest.clusters == clusters
        }
        flags = ["--all", "--noheader", "--states=all", f"--name={','.join(by_name)}"]
        flags += [*_format_cluster_flags(clusters), "--format=%j|%i|%T|%r"]
        # The lines that name a cluster, which --noheader leaves in, match no job's name.
        rows = (line.split("|", 3) for line in run_slurm_command("squeue", *flags))
        jobs |= {by_name[name]: SlurmJob(*fields) for name, *fields in rows if name in by_name}
    return jobs


def format_cancel_command(jobs: Mapping[JobManifest, SlurmJob]) -> str:
    """Return the shell command that cancels `jobs`, each on its own cluster."""
    commands: list[list[str]] = []
    job_ids: dict[str | None, list[str]] = {}
    for manifest, job in jobs.items():
        clusters = manifest.clusters
        if clusters and (clusters == "all" or "," in clusters):
            # On the other clusters of the list, the same id belongs to an unrelated job.
            commands.append([*_format_cluster_flags(clusters), f"--name={manifest.directory.name}"])
        else:
            job_ids.setdefault(clusters, []).append(job.id)
    commands += [[*_format_cluster_flags(clusters), *ids] for clusters, ids in job_ids.items()]
    return "; ".join(shlex.join(["scancel", *arguments]) for arguments in commands)


def _format_cluster_flags(clusters: str | None) -> list[str]:
    return [f"--clusters={clusters}"] if clusters else []


def find_active_jobs(cache: Path) -> dict[JobManifest, SlurmJob]:
    if not shutil.which("squeue"):
        return {}
    paths = sorted((cache / JOBS_DIRECTORY).glob(f"*-{_hash_cache_path(cache)}/{MANIFEST_FILE}"))
    manifests = []
    for path in paths:
        try:
            if not path.with_name(TERMINATED_FILE).exists():
                manifests.append(JobManifest.load(path.parent))
        except AntiphonError:
            if path.exists():  # Otherwise a running build has just deleted it.
                raise
    return {manifest: job for manifest, job in query_jobs(manifests).items() if job.is_active}


def check_no_jobs(cache: Path, fix: str) -> None:
    """Raise if Slurm jobs are using `cache`. `fix` is the advice in the error message."""
    try:
        jobs = find_active_jobs(cache)
    except AntiphonError as error:
        raise AntiphonError(
            f"Cannot determine whether jobs are using {cache}. "
            f"If none are, delete {cache / JOBS_DIRECTORY}. {error}"
        ) from error
    if jobs:
        command = format_cancel_command(jobs)
        raise AntiphonError(f"Slurm jobs are using {cache}; {fix}, or run: {command}")


def run_slurm_command(*command: str) -> list[str]:
    """Run `command` and return the lines of its standard output."""
    # A user's filters, such as SQUEUE_PARTITION, would hide jobs and cause their resubmission.
    hidden_prefixes = ("SQUEUE_", "SLURM_CLUSTERS")
    env = {
        name: value for name, value in os.environ.items() if not name.startswith(hidden_prefixes)
    }
    process = subprocess.run(command, capture_output=True, text=True, errors="replace", env=env)
    if process.returncode:
        raise AntiphonError(f"{command[0]} failed: {' '.join(process.stderr.split())}")
    return process.stdout.splitlines()


def _hash_cache_path(cache: Path) -> str:
    """Return the suffix that distinguishes a cache's jobs from those of a copy of the cache."""
    return hashlib.sha256(bytes(cache.resolve())).hexdigest()[:6]
