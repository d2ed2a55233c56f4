"""Running one stage in a locked partial directory, which is renamed when the stage completes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from antiphon.errors import AntiphonError
from antiphon.files import TEMPORARY_PATTERN, remove_path
from antiphon.runtime.config import Runtime
from antiphon.workflow.layout import (
    OUTPUT_DIRECTORY,
    RECORD_FILE,
    SCRATCH_DIRECTORY,
    get_lock_path,
    get_partial_directory,
    write_record,
)
from antiphon.workflow.monitor import redirect_logging
from antiphon.workflow.sharding import Shard
from antiphon.workflow.stage import StageContext


def execute_stage(
    function: Callable[..., None], arguments: dict[str, Any], directory: Path, runtime: Runtime
) -> None:
    """Create the stage directory `directory` by calling `function`, unless it already exists."""
    partial = get_partial_directory(directory)
    context = StageContext(partial / OUTPUT_DIRECTORY, partial / SCRATCH_DIRECTORY, runtime)
    with _convert_os_errors(partial):
        with FileLock(get_lock_path(directory)):
            if not directory.is_dir():
                # A record means that an earlier attempt was killed after finishing its work.
                if not (partial / RECORD_FILE).exists():
                    for parent in (partial, context.scratch_directory):
                        for temporary_path in list(parent.glob(TEMPORARY_PATTERN)):
                            remove_path(temporary_path)
                    write_record(partial, _call_function(function, context, arguments, partial))
                for path in (context.scratch_directory, *partial.glob("shard-*")):
                    remove_path(path)
                partial.rename(directory)
        # This is safe: a process that waits for the lock, or recreates it, finds the stage done.
        get_lock_path(directory).unlink(missing_ok=True)


def execute_shard(
    function: Callable[..., None],
    arguments: dict[str, Any],
    directory: Path,
    runtime: Runtime,
    shard: Shard,
) -> None:
    """Compute the blocks of `shard` into the scratch directory, for `execute_stage` to merge."""
    partial = get_partial_directory(directory)
    context = StageContext(partial / shard.name, partial / SCRATCH_DIRECTORY, runtime, shard)
    with _convert_os_errors(context.output_directory):
        _call_function(function, context, arguments, partial)
        remove_path(context.output_directory)
        (context.scratch_directory / shard.name).touch()


def is_shard_done(directory: Path, shard: Shard) -> bool:
    marker = get_partial_directory(directory) / SCRATCH_DIRECTORY / shard.name
    return marker.exists() or directory.is_dir()


def _call_function(
    function: Callable[..., None],
    context: StageContext,
    arguments: dict[str, Any],
    log_directory: Path,
) -> float:
    """Call `function` with an empty output directory. Return the elapsed seconds."""
    remove_path(context.output_directory)
    context.output_directory.mkdir(parents=True)
    context.scratch_directory.mkdir(exist_ok=True)
    start_time = time.monotonic()
    with redirect_logging(log_directory):
        function(context, **arguments)
    return time.monotonic() - start_time


@contextmanager
def _convert_os_errors(default_path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        path = error.filename or default_path
        raise AntiphonError(f"{path}: {error.strerror or error}.") from error
