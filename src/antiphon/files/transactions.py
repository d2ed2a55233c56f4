"""Writing files under temporary names, and renaming them together."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple, Self

from antiphon.errors import AntiphonError
from antiphon.files.reading import COMPRESSED_SUFFIXES, PathLike
from antiphon.files.snapshots import FileSnapshot

# Matches in-progress writes, and those left behind by a killed process.
TEMPORARY_PATTERN = ".aside-*"


class FileChangedError(AntiphonError):
    """The destination changed during the run, so the result was written to `result_path`."""

    def __init__(self, message: str, result_path: Path | None = None) -> None:
        super().__init__(message)
        self.result_path = result_path


class StagedOutput(NamedTuple):
    path: Path  # As the caller spelled it, for messages.
    target: Path  # With symbolic links resolved.
    temporary_path: Path
    snapshot: FileSnapshot | None


class OutputTransaction:
    """A context manager that renames all its outputs on success, and none after an error.

    Even if the process is killed, the destinations never hold files from two transactions.
    """

    def __init__(self) -> None:
        self.outputs: list[StagedOutput] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        try:
            if exception_type is None:
                self._commit()
        finally:
            for output in self.outputs:
                with suppress(OSError):  # The path's directory may be missing or inaccessible.
                    remove_path(output.temporary_path)

    def stage(self, path: PathLike, snapshot: FileSnapshot | None = None) -> Path:
        """Return the temporary path at which to create the file or directory `path`.

        If the file of `snapshot` changes before the commit, both versions are kept, and
        `FileChangedError` is raised.
        """
        with convert_write_errors(path):
            target = Path(path).resolve()
            check_not_read_only(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            temporary_path = create_temporary_path(target)
            self.outputs.append(StagedOutput(Path(path), target, temporary_path, snapshot))
            if target.is_file():
                temporary_path.touch(0o600)  # The file that it replaces may be private.
        return temporary_path

    def _commit(self) -> None:
        for output in self.outputs:
            with convert_write_errors(output.path):
                sync_to_disk(output.temporary_path)
                if output.target.is_file():
                    _copy_permissions(output.target, output.temporary_path)
        for output in self.outputs:
            if output.snapshot and output.snapshot.has_changed():
                raise _keep_both_versions(output)
        if len(self.outputs) == 1 and not (output := self.outputs[0]).temporary_path.is_dir():
            with convert_write_errors(output.path):
                output.temporary_path.replace(output.target)
        else:
            self._replace_all()

    def _replace_all(self) -> None:
        """Move every old version away before renaming any new one. Undo both after an error."""
        backups = []
        for output in reversed(self.outputs):
            if output.target.is_dir() and not output.temporary_path.is_dir():
                raise AntiphonError(f"Cannot write {output.path}: it is a directory.")
            if output.target.exists():
                backups.append((output.path, output.target, create_temporary_path(output.target)))
        renames = backups + [
            (output.path, output.temporary_path, output.target) for output in self.outputs
        ]
        started_renames = []
        try:
            for path, source, destination in renames:
                started_renames.append((source, destination))
                with convert_write_errors(path):
                    source.rename(destination)
        except BaseException:
            for source, destination in reversed(started_renames):
                if not source.exists() and destination.exists():
                    destination.rename(source)
            raise
        for _, _, backup_path in backups:
            remove_path(backup_path)


def _keep_both_versions(output: StagedOutput) -> FileChangedError:
    result_path = find_unused_path(output.target, "conflict")
    with convert_write_errors(result_path):
        output.temporary_path.rename(result_path)
    return FileChangedError(
        f"{output.path} changed while this command was running, so it was not replaced. The result "
        f"for its earlier contents is in {result_path}. Merge the two, or rerun the command.",
        result_path,
    )


def _copy_permissions(source: Path, destination: Path) -> None:
    """Copy the mode and, where this user is permitted to, the group and the owner."""
    status = source.stat()
    if hasattr(os, "chown"):  # Not available on Windows.
        for user_id, group_id in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(destination, user_id, group_id)
    destination.chmod(stat.S_IMODE(status.st_mode))


def check_not_read_only(path: PathLike) -> None:
    """Raise if `path` is a write-protected file, which a rename would replace regardless."""
    file = Path(path)
    # For root, os.access() is true for any mode.
    if file.is_file() and not (os.access(file, os.W_OK) and file.stat().st_mode & 0o222):
        raise AntiphonError(f"{path} is read-only. Make it writable, or choose another name.")


@contextmanager
def convert_write_errors(path: PathLike) -> Iterator[None]:
    """Convert an `OSError`, other than a closed pipe, to an `AntiphonError` that names `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AntiphonError(f"Cannot write {path}: {error.strerror or error}.") from error


def create_temporary_path(path: Path) -> Path:
    """Return a unique sibling of `path` that matches `TEMPORARY_PATTERN`."""
    # Keep the suffix, which selects the compression, but stay within the file name length limit.
    return path.with_name(
        TEMPORARY_PATTERN.replace("*", f"{uuid.uuid4().hex[:8]}-{path.name[-50:]}")
    )


def find_unused_path(path: Path, label: str) -> Path:
    """Return the first sibling `STEM-LABEL-N.SUFFIX` of `path` that does not exist."""
    suffix = "".join(path.suffixes[-2:]) if path.suffix in COMPRESSED_SUFFIXES else path.suffix
    stem = path.name.removesuffix(suffix)
    paths = (path.with_name(f"{stem}-{label}-{index}{suffix}") for index in count(1))
    return next(candidate for candidate in paths if not os.path.lexists(candidate))


def remove_path(path: Path) -> None:
    """Delete a file, symbolic link or directory tree, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def sync_to_disk(path: Path) -> None:
    """Call fsync on each file under `path`, so that a power failure cannot leave it empty."""
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file():
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
