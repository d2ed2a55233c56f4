"""Running the uncached stages of a graph, in parallel where they are independent."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from antiphon.errors import AntiphonError
from antiphon.files import compute_digest, write_json
from antiphon.progress import log
from antiphon.runtime.config import Runtime
from antiphon.runtime.devices import is_pooled
from antiphon.workflow.execution import execute_stage
from antiphon.workflow.executors.local import open_executor
from antiphon.workflow.layout import (
    LISTING_FILE,
    STAGE_DIRECTORY_PATTERN,
    create_corruption_error,
    get_lock_path,
    load_result,
)
from antiphon.workflow.monitor import StageMonitor, monitor_stages
from antiphon.workflow.stage import (
    KeyFunction,
    Stage,
    StageOutput,
    StageResult,
    compute_key,
    compute_request_digests,
    get_output_digests,
    get_producer,
    is_entry_in_output,
    topological_sort,
)

_MIN_LOGGED_SECONDS = 3


class Scheduler:
    """Runs `targets` and their dependencies on `workers`, one stage per worker at a time.

    With `write_listing`, the stages are listed in the cache for `status` and `prune`. A stage also
    reuses a directory, finished or not, that is named by its `compute_fallback_key`.
    """

    def __init__(
        self,
        cache_directory: Path,
        workers: list[Runtime],
        targets: Sequence[Stage],
        *,
        write_listing: bool = False,
        compute_fallback_key: KeyFunction | None = None,
    ) -> None:
        self.cache_directory = cache_directory.resolve()
        self.stages = topological_sort(targets)
        self.results: dict[Stage, StageResult] = {}
        self.directories: dict[Stage, Path] = {}  # known once a stage's dependencies are done
        # Each is called once, after its stage is done and before any other stage starts.
        self.callbacks: dict[Stage, Callable[[], None]] = {}
        self._workers, self._targets = workers, targets
        self._write_listing, self._compute_fallback_key = write_listing, compute_fallback_key
        self._verified_paths: set[Path] = set()
        self._keys: dict[Stage, list[str]] = {}
        self._directories_by_key: dict[str, Path] = {}
        self._listed_directories: dict[Stage, Path] = {}
        self.find_ready_stages()

    @cached_property
    def request_ids(self) -> dict[Stage, str]:
        """Identifiers by which a job claims stages whose directories are not known yet."""
        digests = compute_request_digests(self._targets)
        return {stage: f"{stage.label}:{digests[stage]}" for stage in self.stages}

    def run(self, warm_up: Callable[[], None] | None = None) -> None:
        """Run the uncached stages and verify the targets. An idle worker calls `warm_up`."""
        self.cache_directory.mkdir(parents=True, exist_ok=True)
        self.results.clear()  # They were read before the caller locked the cache.
        self._run_uncached_stages(warm_up)
        for target in self._targets:
            self.verify_output(target)
        for stage in self.results:  # A killed process may have left a finished stage's lock.
            if (lock_path := get_lock_path(self.directories[stage])).exists():
                lock_path.unlink(missing_ok=True)

    def find_ready_stages(self) -> list[Stage]:
        """Load cached results, and return the other stages whose dependencies are done."""
        ready: dict[Path, Stage] = {}
        for stage in self.stages:
            if stage not in self.results and self.results.keys() >= set(stage.dependencies):
                self.directories[stage] = self._find_directory(stage)
                if result := load_result(self.directories[stage]):
                    self.results[stage] = result
                else:
                    # Stages with equal keys share a directory, and run once.
                    ready.setdefault(self.directories[stage], stage)
        return list(ready.values())

    def prepare_arguments(self, stage: Stage) -> dict[str, Any]:
        """Verify the inputs of `stage`, and return the keyword arguments for its function."""
        for output in stage.inputs:
            self.verify_output(output)
        return stage.resolve_arguments(self.results)

    def verify_output(self, output: Stage | StageOutput) -> Path:
        """Check a finished output's files against their recorded digests, and return its path."""
        result = self.results[get_producer(output)]
        for name, digest in result.file_digests.items():
            path = result.directory / name
            if is_entry_in_output(name.split("/")[0], output) and path not in self._verified_paths:
                if not path.exists() or compute_digest(path) != digest:
                    raise create_corruption_error(path, result.directory.parent)
                self._verified_paths.add(path)
        return result.directory if isinstance(output, Stage) else result.directory / output.name

    def _run_uncached_stages(self, warm_up: Callable[[], None] | None) -> None:
        if self._update_state():
            with open_executor(self._workers, warm_up) as executor, monitor_stages() as monitor:
                self._dispatch_stages(executor, monitor)

    def _dispatch_stages(self, executor: Executor, monitor: StageMonitor) -> None:
        idle_workers = list(self._workers)
        running: dict[Future[None], tuple[Stage, Runtime]] = {}
        try:
            while ready := self._update_state():
                in_use = {self.directories[stage] for stage, _ in running.values()}
                waiting = [stage for stage in ready if self.directories[stage] not in in_use]
                for stage in waiting[: len(idle_workers)]:
                    concurrent = [stage, *(other for other, _ in running.values())]
                    if running and any(map(self._uses_all_devices, concurrent)):
                        break
                    worker, directory = idle_workers.pop(), self.directories[stage]
                    call = stage.function, self.prepare_arguments(stage), directory, worker
                    monitor.add_stage(stage.name, directory)
                    running[executor.submit(execute_stage, *call)] = stage, worker
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    future.result()
                    stage, worker = running.pop(future)
                    monitor.remove_stage(self.directories[stage])
                    self._record_completion(stage)
                    idle_workers.append(worker)
        except BrokenExecutor as error:
            names = " and ".join(f"`{stage.name}`" for stage, _ in running.values())
            activity = f"running {names}" if names else "idle"
            raise AntiphonError(
                f"A worker process was killed while {activity}, possibly out of memory. "
                "Rerun the command to resume."
            ) from error

    def _uses_all_devices(self, stage: Stage) -> bool:
        """Return whether `stage` must run alone, since it trains or is timed on pooled devices."""
        return stage.resources.job_kind == "training" and is_pooled(self._workers[0])

    def _record_completion(self, stage: Stage) -> None:
        if result := load_result(self.directories[stage]):
            self._verified_paths.update(result.directory / name for name in result.file_digests)
            log_completion(stage, result)

    def _update_state(self) -> list[Stage]:
        """Return the ready stages, after calling due callbacks and updating the listing."""
        ready = self.find_ready_stages()
        for stage in self.callbacks.keys() & self.results:
            self.callbacks.pop(stage)()
        if self._write_listing and self.directories != self._listed_directories:
            self._listed_directories = dict(self.directories)
            names = {stage: directory.name for stage, directory in self.directories.items()}
            listing = [
                {"name": stage.name, "request": self.request_ids[stage], "folder": names.get(stage)}
                for stage in self.stages
            ]
            write_json(self.cache_directory / LISTING_FILE, listing)
        return ready

    def _find_directory(self, stage: Stage) -> Path:
        """Return the directory of `stage`, preferring a finished one to a partial one.

        Stages with equal keys share the directory of whichever started first, possibly in an
        earlier run or in a job that is running now.
        """
        if stage not in self._keys:
            self._keys[stage] = self._compute_keys(stage)
        keys = self._keys[stage]
        if (default := self.cache_directory / f"{stage.label}-{keys[0]}").is_dir():
            return default
        paths = (path for key in keys for path in self.cache_directory.glob(f"*-{key}*"))
        if started := [path for path in paths if STAGE_DIRECTORY_PATTERN.fullmatch(path.name)]:
            preferred = min(started, key=lambda path: (path.suffix, path.name))
            self._directories_by_key[keys[0]] = preferred.with_suffix("")
        return self._directories_by_key.setdefault(keys[0], default)

    def _compute_keys(self, stage: Stage) -> list[str]:
        precision = self._workers[0].precision if stage.resources.uses_device else None
        identify_output = partial(get_output_digests, results=self.results)
        functions = filter(None, [compute_key, self._compute_fallback_key])
        keys = (function(stage, identify_output, precision) for function in functions)
        return [key for key in keys if key]


def log_completion(stage: Stage, result: StageResult) -> None:
    if result.seconds >= _MIN_LOGGED_SECONDS:
        log.info(f"{stage.name}: done in {result.seconds:,.0f} s.")
