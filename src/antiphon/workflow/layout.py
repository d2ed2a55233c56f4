"""The files of a cache directory.

- `.antiphon` marks the directory as a cache.
- `run.json` lists the stages of the most recent build.
- `LABEL-KEY/` is a finished stage, with `output/`, `stage.json`, `log.txt` and `meter.txt`.
- `LABEL-KEY.partial/` is an unfinished stage, which also has `scratch/`.
- `LABEL-KEY.lock` is locked while the stage runs.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from antiphon.errors import AntiphonError
from antiphon.files import compute_tree_digests, read_json, sync_to_disk, write_json
from antiphon.workflow.stage import StageResult

CACHE_DIRECTORY, LOCK_FILE, LISTING_FILE = "stages", ".lock", "run.json"
MARKER_FILE = ".antiphon"
OUTPUT_DIRECTORY, SCRATCH_DIRECTORY = "output", "scratch"
RECORD_FILE, LOG_FILE, PROGRESS_FILE = "stage.json", "log.txt", "meter.txt"
STAGE_DIRECTORY_PATTERN = re.compile(r"(?P<label>[A-Za-z0-9-]+)-[0-9a-f]{12}(\.partial)?")
# `antiphon status` acquires the lock briefly, to test whether a build is running.
_LOCK_TIMEOUT_SECONDS = 0.2


def get_partial_directory(stage_directory: Path) -> Path:
    return stage_directory.with_name(f"{stage_directory.name}.partial")


def get_lock_path(stage_directory: Path) -> Path:
    return stage_directory.with_name(f"{stage_directory.name}.lock")


def write_record(partial_directory: Path, seconds: float) -> None:
    """Flush the stage's output to disk, then record its digests and running time."""
    output = partial_directory / OUTPUT_DIRECTORY
    sync_to_disk(output)
    tree = compute_tree_digests(output)
    digests = {path.name: tree[path] for path in tree if path.parent == output}
    files = {path.relative_to(output).as_posix(): tree[path] for path in tree if path.is_file()}
    record = {"digests": digests, "seconds": seconds, "files": files}
    write_json(partial_directory / RECORD_FILE, record)


def load_result(stage_directory: Path) -> StageResult | None:
    """Read a stage's record. Return None if the stage has not finished."""
    if not stage_directory.is_dir():
        return None
    try:
        record = read_json(stage_directory / RECORD_FILE)
        output = stage_directory / OUTPUT_DIRECTORY
        return StageResult(output, record["digests"], record["seconds"], record["files"])
    except (AntiphonError, KeyError, TypeError) as error:
        raise create_corruption_error(stage_directory / RECORD_FILE, stage_directory) from error


def create_corruption_error(path: Path, stage_directory: Path) -> AntiphonError:
    return AntiphonError(
        f"Cached file {path} is missing or corrupt. "
        f"Restore it, or delete {stage_directory} to rerun that stage."
    )


@contextmanager
def lock_directory(directory: Path, fix: str = "wait, or choose another --out") -> Iterator[None]:
    """Lock `directory` against other runs. `fix` ends the error message if it is in use."""
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(directory / LOCK_FILE).acquire(timeout=_LOCK_TIMEOUT_SECONDS)
    except Timeout as error:
        raise AntiphonError(f"Another run is using {directory}; {fix}.") from error
    with lock:
        yield
