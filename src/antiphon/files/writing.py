"""Atomic writes of files and directories."""

import io
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from antiphon.errors import AntiphonError
from antiphon.files.reading import STANDARD_STREAM, PathLike
from antiphon.files.snapshots import FileSnapshot
from antiphon.files.transactions import (
    TEMPORARY_PATTERN,
    OutputTransaction,
    convert_write_errors,
    create_temporary_path,
    remove_path,
)

_MAX_SYMBOLIC_LINKS = 40


def check_output_directory(directory: PathLike) -> None:
    """Raise unless `directory` is writable, and is absent or has only temporary files."""
    path = Path(directory).resolve()
    with convert_write_errors(directory):
        if path.exists() and (
            not path.is_dir() or not all(entry.match(TEMPORARY_PATTERN) for entry in path.iterdir())
        ):
            raise AntiphonError(
                f"{directory} exists and is not empty; choose another --out or delete it."
            )
    check_utf8_path(directory)
    check_creatable(directory)


def check_utf8_path(path: PathLike) -> None:
    """Raise if `path` is not valid UTF-8, which safetensors and JSON records require."""
    try:
        str(Path(path).resolve()).encode()
    except UnicodeEncodeError:
        raise AntiphonError(
            f"The path {os.fsencode(Path(path).resolve())!r} is not valid UTF-8, so models could "
            "not be loaded from it. Choose another --out."
        ) from None


def check_creatable(path: PathLike) -> None:
    """Raise unless the nearest existing directory at or above `path` is writable."""
    resolved = Path(path).resolve()
    candidates = resolved.parents if resolved.is_file() else (resolved, *resolved.parents)
    ancestor = next(candidate for candidate in candidates if candidate.exists())
    if not ancestor.is_dir() or not os.access(ancestor, os.W_OK | os.X_OK):
        raise AntiphonError(f"Cannot write {path}: {ancestor} is not a writable directory.")


@contextmanager
def create_output_directory(path: PathLike) -> Iterator[Path]:
    """Like `atomic_write`, but for a directory `path` that must be absent or empty."""
    check_output_directory(path)
    target = Path(path)
    if not target.is_dir():
        with atomic_write(path) as temporary_path:
            yield temporary_path
            check_output_directory(path)
        return
    # It may be the working directory or a mount point, so move the entries into it.
    staging_path = create_temporary_path(target / "new")
    try:
        with convert_write_errors(path), OutputTransaction() as transaction:
            yield staging_path
            check_output_directory(path)
            for entry in sorted(staging_path.iterdir()):
                entry.rename(transaction.stage(target / entry.name))
    finally:
        remove_path(staging_path)


def copy_directory(source: Path, target: Path) -> None:
    """Copy file contents without permissions, so that copies of read-only files are writable."""
    for file in sorted(source.rglob("*")):
        if file.is_file():
            (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


@contextmanager
def atomic_write(
    path: PathLike,
    *,
    snapshot: FileSnapshot | None = None,
    transaction: OutputTransaction | None = None,
) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, and rename it to `path` on success.

    With `transaction`, the rename waits for its commit. For `snapshot`, see its `stage` method.
    """
    with (
        nullcontext(transaction) if transaction else OutputTransaction() as active_transaction,
        convert_write_errors(path),
    ):
        yield active_transaction.stage(path, snapshot)


def find_file_descriptor(path: PathLike) -> int | None:
    """Return the descriptor that `path` names, as `-`, /dev/stderr and /dev/fd/3 do, or None."""
    if str(path) in (STANDARD_STREAM, "/dev/stdout"):
        return 1
    link, descriptor_directory = Path(path), Path("/dev/fd").resolve()
    for _ in range(_MAX_SYMBOLIC_LINKS):
        if link.name.isdecimal() and link.parent.resolve() == descriptor_directory:
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


@contextmanager
def open_text_output(
    path: PathLike,
    *,
    snapshot: FileSnapshot | None = None,
    transaction: OutputTransaction | None = None,
) -> Iterator[IO[str]]:
    """Open `path` for UTF-8 output through `atomic_write`, compressed by suffix.

    `-` is standard output. A descriptor, device or pipe is written directly, and not replaced.
    """
    descriptor = find_file_descriptor(path)
    if descriptor == 1:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        yield sys.stdout
        sys.stdout.flush()
    elif descriptor is not None or (Path(path).exists() and not Path(path).is_file()):
        # Opening a descriptor by its path would truncate a file that it appends to.
        with (
            convert_write_errors(path),
            open(  # noqa: PTH123
                path if descriptor is None else os.dup(descriptor),
                "w",
                encoding="utf-8",
                newline="\n",
            ) as device,
        ):
            yield device
    else:
        with (
            atomic_write(path, snapshot=snapshot, transaction=transaction) as temporary_path,
            xopen(temporary_path, "wt", threads=0, newline="\n") as file,
        ):
            yield file


def write_lines(
    path: PathLike, lines: Iterable[str], transaction: OutputTransaction | None = None
) -> None:
    """Write `lines` atomically, each followed by LF."""
    with open_text_output(path, transaction=transaction) as stream:
        stream.writelines(f"{line}\n" for line in lines)


def write_json(path: PathLike, value: Any, transaction: OutputTransaction | None = None) -> None:
    """Write `value` atomically as indented UTF-8 JSON."""
    write_lines(path, [json.dumps(value, ensure_ascii=False, indent=2)], transaction)
