"""Submitting ready stages as Slurm jobs, and polling the jobs until they terminate."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from antiphon.errors import AntiphonError
from antiphon.files import read_text, remove_path
from antiphon.progress import log
from antiphon.runtime.config import Precision, Runtime
from antiphon.workflow.execution import execute_stage, is_shard_done
from antiphon.workflow.executors.slurm.jobs import (
    ERROR_FILE,
    TERMINATED_FILE,
    JobManifest,
    SlurmJob,
    find_active_jobs,
    format_cancel_command,
    query_jobs,
)
from antiphon.workflow.executors.slurm.options import SlurmOptions
from antiphon.workflow.executors.slurm.submission import check_cluster, submit_job
from antiphon.workflow.executors.slurm.worker import JobTask
from antiphon.workflow.monitor import StageMonitor, monitor_stages
from antiphon.workflow.scheduler import Scheduler, log_completion
from antiphon.workflow.sharding import UNSHARDED, Shard
from antiphon.workflow.stage import KeyFunction, Stage, StageResources

_MAX_ATTEMPTS = 3
# These states do not count as failed attempts.
_INFRASTRUCTURE_FAILURES = ("PREEMPTED", "NODE_FAIL", "BOOT_FAIL")
# The polling interval grows while no state changes.
_MIN_POLL_SECONDS, _MAX_POLL_SECONDS = 1.0, 30.0


class SlurmScheduler(Scheduler):
    """Runs stages as jobs. They outlive this process, and a later scheduler attaches to them."""

    def __init__(
        self,
        cache_directory: Path,
        precision: Precision | None,
        targets: Sequence[Stage],
        options: SlurmOptions,
        *,
        compute_fallback_key: KeyFunction | None = None,
    ) -> None:
        super().__init__(
            cache_directory,
            [Runtime(precision=precision)],
            targets,
            write_listing=True,
            compute_fallback_key=compute_fallback_key,
        )
        check_cluster(self.cache_directory, options)
        self._options = options
        self._jobs: dict[JobManifest, SlurmJob] = {}
        self._failure_counts: Counter[tuple[Stage, Shard]] = Counter()
        self._shard_counts: dict[Stage, int] = {}

    def _run_uncached_stages(self, warm_up: Callable[[], None] | None) -> None:
        self._update_state()
        for manifest, job in find_active_jobs(self.cache_directory).items():
            if stages := self._find_stages(manifest):
                self._jobs[manifest] = job
                log.info(f"{_describe_job(stages, manifest.shard)}: attached to job {job.id}.")
            else:
                command = format_cancel_command({manifest: job})
                log.warning(f"This build does not use an earlier job; run: {command}")
        try:
            with monitor_stages() as monitor:
                self._poll_until_done(monitor)
        except BaseException:
            if self._jobs:
                log.warning(
                    "Slurm jobs are still running. Rerun the command to attach to them. "
                    f"To cancel them, run: {format_cancel_command(self._jobs)}"
                )
            raise

    def _poll_until_done(self, monitor: StageMonitor) -> None:
        last_change_time = time.monotonic()
        while True:
            previous_results, previous_jobs = set(self.results), dict(self._jobs)
            terminated_jobs = self._update_jobs()
            list(self.cache_directory.iterdir())  # On NFS, this refreshes the directory cache.
            ready = self._update_state()
            completed = [stage for stage in self.results if stage not in previous_results]
            visible = [*completed, *filter(self._find_manifests, ready)]
            monitor.set_stages({self.directories[stage]: stage.name for stage in visible})
            monitor.poll_stages()
            for stage in completed:
                log_completion(stage, self.results[stage])
            for manifest, job in terminated_jobs.items():
                self._handle_terminated_job(manifest, job)
            if not ready and all(job.state == "PENDING" for job in self._jobs.values()):
                return
            for stage in ready:
                self._submit_unclaimed_work(stage, ready)
            local_stages = [stage for stage in ready if stage.resources.job_kind is None]
            for stage in local_stages:
                directory, arguments = self.directories[stage], self.prepare_arguments(stage)
                monitor.add_stage(stage.name, directory)
                execute_stage(stage.function, arguments, directory, self._workers[0])
                monitor.remove_stage(directory)
            if local_stages or completed or previous_jobs != self._jobs:
                last_change_time = time.monotonic()
            if not local_stages:
                idle_seconds = time.monotonic() - last_change_time
                time.sleep(min(max(_MIN_POLL_SECONDS, idle_seconds / 10), _MAX_POLL_SECONDS))

    def _update_jobs(self) -> dict[JobManifest, SlurmJob]:
        """Query Slurm, and return the jobs that have terminated since the last call."""
        try:
            listed_jobs = query_jobs(list(self._jobs))
        except AntiphonError as error:  # Jobs keep running while the controller is unavailable.
            log.warning(f"{error} Retrying.")
            return {}
        jobs = {
            manifest: listed_jobs.get(manifest, SlurmJob(job.id, "FAILED"))
            for manifest, job in self._jobs.items()
        }
        self._jobs = {manifest: job for manifest, job in jobs.items() if job.is_active}
        return {manifest: job for manifest, job in jobs.items() if not job.is_active}

    def _handle_terminated_job(self, manifest: JobManifest, job: SlurmJob) -> None:
        """Raise, unless `job` has completed its work or should be retried."""
        unfinished = (stage for stage in self._find_stages(manifest) if stage not in self.results)
        stage, shard = next(unfinished, None), manifest.shard
        if stage is None or (
            shard != UNSHARDED
            and stage in self.directories
            and is_shard_done(self.directories[stage], shard)
        ):
            remove_path(manifest.directory)
            return
        subject = f"Job {job.id} (`{_describe_job([stage], shard)}`)"
        with suppress(OSError):  # A full disk may be the cause of the failure.
            (manifest.directory / TERMINATED_FILE).touch()
        if (manifest.directory / ERROR_FILE).exists():
            raise AntiphonError(f"{subject}: {read_text(manifest.directory / ERROR_FILE).strip()}")
        if job.state == "CANCELLED":
            raise AntiphonError(f"{subject} was cancelled. Rerun the command to resume.")
        if job.state == "OUT_OF_MEMORY":
            raise AntiphonError(
                f"{subject} ran out of memory; increase slurm.{manifest.kind}.memory_gb."
            )
        self._failure_counts[stage, shard] += job.state not in _INFRASTRUCTURE_FAILURES
        if self._failure_counts[stage, shard] == _MAX_ATTEMPTS:
            raise AntiphonError(
                f"{subject} ended as {job.state} and is unfinished after {_MAX_ATTEMPTS} attempts. "
                f"Its log is in {manifest.directory}, if the nodes can access that directory."
            )
        log.warning(f"{subject} ended as {job.state}. Resubmitting it.")

    def _submit_unclaimed_work(self, stage: Stage, ready: list[Stage]) -> None:
        """Submit `stage`, or those of its shards that no job has claimed."""
        resources, manifests = stage.resources, self._find_manifests(stage)
        if resources.job_kind is None:
            return
        if resources.exclusive:
            # Active shards fix the shard count, even if the recipe has changed since.
            any_shard = manifests[0].shard if manifests else Shard(0, self._get_shard_count(stage))
            directory = self.directories[stage]
            pending = [shard for shard in any_shard.siblings if not is_shard_done(directory, shard)]
            for shard in pending or ([] if manifests else [UNSHARDED]):
                if all(manifest.shard != shard for manifest in manifests):
                    self._submit_stages([stage], shard)
        elif not manifests:
            # While a shared job is pending, ready stages accumulate for the next one.
            queued = [manifest for manifest, job in self._jobs.items() if job.state == "PENDING"]
            if not any(other.shared and other.kind == resources.job_kind for other in queued):
                self._submit_stages(self._group_stages(resources, ready), UNSHARDED)

    def _group_stages(self, resources: StageResources, ready: list[Stage]) -> list[Stage]:
        """Return unclaimed stages with `resources` that are ready or wait only for each other."""
        group: list[Stage] = []
        for stage in self.stages:
            unfinished = set(stage.dependencies) - self.results.keys()
            is_reachable = stage in ready or (unfinished and unfinished <= set(group))
            if is_reachable and stage.resources == resources and not self._find_manifests(stage):
                group.append(stage)
        return group

    def _submit_stages(self, stages: list[Stage], shard: Shard) -> None:
        if len(self._jobs) >= self._options.max_jobs:
            return
        cache, kind = self.cache_directory, stages[0].resources.job_kind
        assert kind is not None
        requested = self._options.get_resources(kind)
        device = "cuda" if requested.gpus else "cpu"
        runtime = self._workers[0].with_updates(device=device, threads=requested.cpus)
        claims = [claim for stage in stages for claim in self._get_claims(stage)]
        shared = not stages[0].resources.exclusive
        manifest = JobManifest.create_in_cache(
            cache, stages[0].label, kind, claims, shard, shared, self._options.get_clusters(kind)
        )
        fallback = self._compute_fallback_key
        task = JobTask(cache, stages, manifest, runtime, requested.minutes, fallback)
        job_id = submit_job(task, manifest.directory, self._options, kind)
        self._jobs[manifest] = SlurmJob(job_id, "PENDING")
        log.info(f"{_describe_job(stages, shard)}: submitted as job {job_id}.")

    def _get_shard_count(self, stage: Stage) -> int:
        if stage not in self._shard_counts:
            count_blocks = stage.resources.count_blocks
            block_count = count_blocks(stage.resolve_arguments(self.results)) if count_blocks else 1
            self._shard_counts[stage] = max(1, min(block_count, self._options.max_shards))
        return self._shard_counts[stage]

    def _get_claims(self, stage: Stage) -> set[str]:
        directory_names = [self.directories[stage].name] if stage in self.directories else []
        return {self.request_ids[stage], *directory_names}

    def _find_manifests(self, stage: Stage) -> list[JobManifest]:
        claims = self._get_claims(stage)
        return [manifest for manifest in self._jobs if claims & set(manifest.claims)]

    def _find_stages(self, manifest: JobManifest) -> list[Stage]:
        return [stage for stage in self.stages if self._get_claims(stage) & set(manifest.claims)]


def _describe_job(stages: Sequence[Stage], shard: Shard) -> str:
    names = ", ".join(dict.fromkeys(stage.name for stage in stages))
    return names if shard == UNSHARDED else f"{names}, {shard.name.replace('-', ' ')}"
