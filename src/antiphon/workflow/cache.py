"""Listing the entries of a cache, and deleting those that its build no longer uses."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from antiphon.errors import AntiphonError
from antiphon.files import TEMPORARY_PATTERN, create_temporary_path, read_json, remove_path
from antiphon.files.transactions import convert_write_errors
from antiphon.progress import log
from antiphon.workflow import layout
from antiphon.workflow.executors.slurm.jobs import (
    JOBS_DIRECTORY,
    MANIFEST_FILE,
    SlurmJob,
    check_no_jobs,
    find_active_jobs,
)
from antiphon.workflow.layout import LISTING_FILE, STAGE_DIRECTORY_PATTERN, get_lock_path
from antiphon.workflow.monitor import read_progress

# `spare`: the build may turn out to use the entry, once earlier stages have finished.
EntryState = Literal["done", "running", "queued", "partial", "missing", "spare", "unused"]

_STAGE_ENTRY_PATTERNS = (
    layout.OUTPUT_DIRECTORY,
    layout.SCRATCH_DIRECTORY,
    layout.RECORD_FILE,
    layout.LOG_FILE,
    layout.PROGRESS_FILE,
    "shard-*-of-*",
    TEMPORARY_PATTERN,
)


@dataclass(frozen=True)
class CacheEntry:
    name: str
    state: EntryState
    bytes: int = 0
    note: str = ""


def find_cache_directory(build_directory: Path) -> Path:
    """Return the cache of a build's output directory. Raise if it has no stage listing."""
    cache = build_directory / layout.CACHE_DIRECTORY
    if not (cache / LISTING_FILE).is_file():
        fix = "Rerun its `build`" if cache.is_dir() else "Specify the --out of a `build`"
        raise AntiphonError(f"The stage listing {cache / LISTING_FILE} does not exist. {fix}.")
    return cache


def is_cache_directory(directory: Path) -> bool:
    """Return whether `directory` has a cache's marker file, or the record or log of a stage."""
    return (directory / layout.MARKER_FILE).is_file() or any(
        STAGE_DIRECTORY_PATTERN.fullmatch(path.parent.name)
        for name in (layout.RECORD_FILE, layout.LOG_FILE)
        for path in directory.glob(f"*/{name}")
    )


def claim_cache_directory(directory: Path) -> None:
    """Create and mark the cache `directory`. Raise if it exists with other contents."""
    has_other_entries = any(entry.name != layout.LOCK_FILE for entry in directory.glob("*"))
    if has_other_entries and not is_cache_directory(directory):
        raise AntiphonError(
            f"{directory} exists and is not empty, and is not a cache of stages. Choose another "
            "--out, or move that directory."
        )
    with convert_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        (directory / layout.MARKER_FILE).touch()


def remove_cache_directory(directory: Path) -> None:
    """Delete the cache `directory`, except for anything that a user added to it."""
    if not is_cache_directory(directory):
        return
    (directory / layout.MARKER_FILE).touch()  # Deleted last, so that this can be resumed.
    for path in list(directory.iterdir()):
        is_stage = STAGE_DIRECTORY_PATTERN.fullmatch(path.name) and _has_only_stage_files(path)
        is_stage_lock = path.suffix == ".lock" and STAGE_DIRECTORY_PATTERN.fullmatch(path.stem)
        if is_stage:
            remove_path(path.rename(create_temporary_path(path)))
        elif is_stage_lock or path.name == layout.LOCK_FILE or path.match(TEMPORARY_PATTERN):
            remove_path(path)
    if [path.name for path in directory.iterdir()] == [layout.MARKER_FILE]:
        remove_path(directory)
    else:
        log.warning(f"{directory} was not deleted, because other files were added to it.")


def is_build_running(cache: Path) -> bool:
    return _is_locked(cache / layout.LOCK_FILE)


def list_cache_entries(cache: Path) -> list[CacheEntry]:
    """Return the stages of the most recent build, in order, followed by those of earlier builds."""
    try:
        jobs = find_active_jobs(cache)
    except AntiphonError as error:
        log.warning(f"Slurm jobs are not shown. {error}")
        jobs = {}
    entries: dict[str | int, CacheEntry] = {}
    for index, stage in enumerate(read_json(cache / LISTING_FILE)):
        if name := stage["folder"]:
            stage_jobs = [
                job
                for manifest, job in jobs.items()
                if name in manifest.claims or stage["request"] in manifest.claims
            ]
            entries.setdefault(name, _describe_stage(stage["name"], cache / name, stage_jobs))
        else:
            entries[index] = CacheEntry(stage["name"], "missing")
    unlisted = [
        CacheEntry(path.name, state, get_disk_usage(path))
        for path, state in _find_unlisted_stages(cache)
    ]
    return [*entries.values(), *unlisted]


def prune_cache(cache: Path, dry_run: bool = False) -> list[CacheEntry]:
    """Delete unused stages, job logs and temporary files, and return them."""
    with layout.lock_directory(cache, "prune when it has finished"):
        check_no_jobs(cache, "wait for them")
        unused = [path for path, state in _find_unlisted_stages(cache) if state == "unused"]
        # A worker may briefly outlive a killed build.
        unused = [path for path in unused if not _is_locked(get_lock_path(path.with_suffix("")))]
        manifests = sorted(cache.glob(f"{JOBS_DIRECTORY}/*/{MANIFEST_FILE}"))
        paths = [*unused, *(path.parent for path in manifests), *cache.glob(TEMPORARY_PATTERN)]
        entries = [
            CacheEntry(str(path.relative_to(cache)), "unused", get_disk_usage(path))
            for path in paths
        ]
        if not dry_run:
            for path in paths:
                # Rename first, so that a kill cannot leave a half-deleted stage under its key.
                remove_path(path.rename(create_temporary_path(cache / path.name)))
            for path in cache.glob("*.lock"):
                is_stage_lock = STAGE_DIRECTORY_PATTERN.fullmatch(path.stem)
                if is_stage_lock and not _is_locked(path) and not get_disk_usage(path):
                    path.unlink()
    return entries


def get_disk_usage(path: Path) -> int:
    """Return the size in bytes, not following links. Files that vanish meanwhile count as 0."""
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            return sum(map(get_disk_usage, path.iterdir()))
        return path.lstat().st_size
    return 0


def _describe_stage(name: str, directory: Path, jobs: list[SlurmJob]) -> CacheEntry:
    if result := layout.load_result(directory):
        return CacheEntry(name, "done", get_disk_usage(directory), f"{result.seconds:,.0f} s")
    partial = layout.get_partial_directory(directory)
    state: EntryState = "partial" if partial.is_dir() else "missing"
    has_running_job = any(job.state == "RUNNING" for job in jobs)
    if _is_locked(get_lock_path(directory)) or (partial.is_dir() and has_running_job):
        state = "running"
    elif jobs:
        state = "queued"
    notes = [f"job {job.id}" + f" ({job.reason})" * (job.state == "PENDING") for job in jobs]
    if progress := read_progress(partial):
        notes = [f"{progress.completed:,} of {progress.total:,}", progress.note, *notes]
    return CacheEntry(name, state, get_disk_usage(partial), ", ".join(filter(None, notes)))


def _find_unlisted_stages(cache: Path) -> Iterator[tuple[Path, EntryState]]:
    listing = read_json(cache / LISTING_FILE)
    listed_names = {stage["folder"] for stage in listing}
    pending_labels = {stage["request"].split(":")[0] for stage in listing if not stage["folder"]}
    for path in sorted(cache.iterdir()):
        match = STAGE_DIRECTORY_PATTERN.fullmatch(path.name)
        if match and path.stem not in listed_names and _has_only_stage_files(path):
            yield path, "spare" if match["label"] in pending_labels else "unused"


def _has_only_stage_files(directory: Path) -> bool:
    """Return whether `directory` is a stage to which a user has added no file."""
    try:
        if directory.is_symlink() or not all(
            any(map(entry.match, _STAGE_ENTRY_PATTERNS)) for entry in directory.iterdir()
        ):
            return False
        if directory.suffix or (result := layout.load_result(directory)) is None:
            return True
        return all(
            path.relative_to(result.directory).as_posix() in result.file_digests
            for path in result.directory.rglob("*")
            if path.is_file()
        )
    except (AntiphonError, OSError):
        return False


def _is_locked(lock_path: Path) -> bool:
    try:
        if lock_path.exists():
            with FileLock(lock_path, timeout=0):
                pass
    except Timeout:
        return True
    except PermissionError:  # Another user's cache can be read, but its locks cannot be tested.
        pass
    return False
