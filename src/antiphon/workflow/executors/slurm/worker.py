"""The code that runs inside a job: it executes stages, and checkpoints on Slurm's signals."""

import os
import signal
import sys
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from antiphon.errors import AntiphonError, import_extra
from antiphon.files import write_lines
from antiphon.runtime.config import Runtime
from antiphon.runtime.devices import allocate_devices
from antiphon.workflow.execution import execute_shard, is_shard_done
from antiphon.workflow.executors.slurm.jobs import (
    ERROR_FILE,
    JobManifest,
    query_jobs,
    run_slurm_command,
)
from antiphon.workflow.executors.slurm.submission import SIGNAL_LEAD_SECONDS
from antiphon.workflow.layout import PROGRESS_FILE, SCRATCH_DIRECTORY, get_partial_directory
from antiphon.workflow.scheduler import Scheduler
from antiphon.workflow.sharding import UNSHARDED
from antiphon.workflow.stage import KeyFunction, Stage

_CHECKPOINT_TIMEOUT_SECONDS = 60
# SIGUSR2 may arrive a minute early, and Slurm's clock starts before this process does.
_TIME_LIMIT_MARGIN_SECONDS = SIGNAL_LEAD_SECONDS + 120


@dataclass
class JobTask:
    """The callable that submitit runs. All of its `stages` have equal `resources`.

    Slurm sends SIGTERM on cancellation or preemption, and SIGUSR2 before the time limit. On
    SIGUSR2, submitit calls `checkpoint` and requeues the job.
    """

    cache_directory: Path
    stages: Sequence[Stage]
    manifest: JobManifest
    runtime: Runtime
    time_limit_minutes: int
    compute_fallback_key: KeyFunction | None

    def __call__(self) -> None:
        global _attempt
        _attempt = _Attempt(self)
        signal.signal(signal.SIGTERM, self._handle_sigterm)
        try:
            _attempt.future.result()
        except AntiphonError as error:
            self._exit_with_error(str(error))
        except SystemExit:
            os._exit(1)  # Do not wait for the stage's thread.

    def checkpoint(self) -> Any:
        late_seconds = 60 * self.time_limit_minutes - _TIME_LIMIT_MARGIN_SECONDS
        if _attempt and not _attempt.save_progress() and _attempt.elapsed_seconds > late_seconds:
            self._exit_with_error(
                f"The job saved no progress within its time limit of {self.time_limit_minutes} "
                f"minutes; increase slurm.{self.manifest.kind}.minutes."
            )
        return import_extra("submitit", "slurm").helpers.DelayedSubmission(self)

    def create_scheduler(self, workers: list[Runtime]) -> Scheduler:
        fallback = self.compute_fallback_key
        return Scheduler(self.cache_directory, workers, self.stages, compute_fallback_key=fallback)

    def _handle_sigterm(self, *_: object) -> None:
        if _attempt:
            _attempt.save_progress()
        # During a preemption's grace time the state is still RUNNING, and Slurm would record an
        # exit as a failure.
        manifest = replace(self.manifest, clusters=None)  # On its node, a job's cluster is local.
        with suppress(AntiphonError, KeyError):
            if (job := query_jobs([manifest])[manifest]).state == "RUNNING":
                run_slurm_command("scontrol", "requeue", job.id)
        os._exit(128 + signal.SIGTERM)

    def _exit_with_error(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)
        with suppress(AntiphonError):  # The disk may be full.
            write_lines(self.manifest.directory / ERROR_FILE, [message])
        os._exit(1)


class _Attempt:
    """Runs a task's stages on a thread, so that a signal handler can wait for their checkpoint."""

    def __init__(self, task: JobTask) -> None:
        self._task, self._resources = task, task.stages[0].resources
        self._start_time, self._checkpoint_requested = time.monotonic(), False
        self._scheduler = task.create_scheduler([task.runtime])
        self._initial_state = self._get_saved_state()
        self.future: Future[None] = ThreadPoolExecutor(1).submit(self._run_stages)

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self._start_time

    def save_progress(self) -> bool:
        """Request a checkpoint and wait for it. Return whether this attempt has saved anything."""
        request_checkpoint = self._resources.request_checkpoint
        # A stage without a progress file has nothing to save yet.
        has_started = any((path / PROGRESS_FILE).exists() for path in self._partial_directories)
        if request_checkpoint and has_started and not self._checkpoint_requested:
            previous_state = self._get_saved_state()
            deadline = time.monotonic() + _CHECKPOINT_TIMEOUT_SECONDS
            for directory in self._partial_directories:
                request_checkpoint(directory / SCRATCH_DIRECTORY)
            while self._get_saved_state() == previous_state and time.monotonic() < deadline:
                if wait([self.future], timeout=0.1).done:
                    break
            self._checkpoint_requested = True  # Requeuing sends a second signal.
        return self._get_saved_state() != self._initial_state

    def _run_stages(self) -> None:
        # Child processes inherit this mask, so they stay alive until the checkpoint is saved.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGUSR2})
        task, shard = self._task, self._task.manifest.shard
        for stage in task.stages:
            stage.check_external_inputs()
        workers = [task.runtime]
        if self._resources.uses_device:
            workers = allocate_devices(task.runtime, 1)
        scheduler = self._scheduler = task.create_scheduler(workers)
        if shard != UNSHARDED and scheduler.find_ready_stages():
            (stage,) = task.stages
            directory = scheduler.directories[stage]
            if not is_shard_done(directory, shard):
                arguments = scheduler.prepare_arguments(stage)
                execute_shard(stage.function, arguments, directory, workers[0], shard)
            # The last shard to finish merges the blocks, which saves a wait in the queue.
            if not all(is_shard_done(directory, sibling) for sibling in shard.siblings):
                return
        scheduler.run()

    @property
    def _partial_directories(self) -> list[Path]:
        directories = map(self._scheduler.directories.get, self._task.stages)
        return [get_partial_directory(directory) for directory in directories if directory]

    def _get_saved_state(self) -> set[object]:
        """Return the finished stages, and the scratch files with their modification times."""
        results = self._scheduler.results
        state: set[object] = {stage for stage in self._task.stages if stage in results}
        for directory in self._partial_directories:
            with suppress(OSError):  # The stage has just finished.
                paths = (directory / SCRATCH_DIRECTORY).glob("[!.]*")
                state.update((path, path.stat().st_mtime_ns) for path in paths)
        return state


# Not an attribute of `JobTask`, which is pickled again for the next attempt.
_attempt: _Attempt | None = None
