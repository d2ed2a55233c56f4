"""The output policy of all commands, which is applied before any work is done.

A file that the user names is replaced, unless it is an input, is read-only, or is in a format that
the command does not write. A file whose name the command derives is replaced only if a manifest
proves that it is the command's own unedited output.
"""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from stat import S_ISREG
from typing import TextIO
from uuid import uuid4

from antiphon.errors import AntiphonError
from antiphon.files import COMPRESSED_SUFFIXES, STANDARD_STREAM, PathLike, is_pipe, write_lines
from antiphon.files.file_types import (
    DATA_SUFFIXES,
    DOCUMENT_SUFFIXES,
    RESOURCE_SUFFIXES,
    get_format_suffix,
)
from antiphon.files.manifests import OutputManifest
from antiphon.files.transactions import check_not_read_only, convert_write_errors
from antiphon.files.writing import check_creatable, find_file_descriptor
from antiphon.progress import escape_control_characters

_MODEL_FILE_NAMES = ("model.json", "system.json", "codec.json")


def check_output_file(
    output: PathLike, inputs: Iterable[PathLike | None], *, is_document: bool = False
) -> None:
    """Raise `AntiphonError` if `output` cannot be written, or if writing it would lose data.

    Set `is_document` if the command writes a document, so that it may replace an earlier one.
    """
    _check_destination(output, inputs)
    path, suffix = Path(output), get_format_suffix(output)
    is_other_format = (
        suffix in RESOURCE_SUFFIXES
        or (suffix in DOCUMENT_SUFFIXES | DATA_SUFFIXES and not is_document)
        or path.name in _MODEL_FILE_NAMES
    )
    if is_other_format and path.is_file() and path.stat().st_size:
        raise AntiphonError(
            f"{output} exists, and this command writes another format, so replacing it would lose "
            "the translations or other data in it. Choose another name, or delete the file."
        )


def _check_destination(output: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Raise if `output` is not writable, or is the same file as one of `inputs`."""
    path, descriptor = Path(output), find_file_descriptor(output)
    if status := _get_regular_file_status(output, sys.stdout):
        for name in filter(None, inputs):
            input_status = _get_regular_file_status(name, sys.stdin)
            if input_status and os.path.samestat(status, input_status):
                description = "Standard output" if descriptor == 1 else output
                raise AntiphonError(
                    f"{description} is an input and would be overwritten. Choose another name."
                )
    if descriptor is not None:
        return
    with convert_write_errors(output):
        if path.is_dir():
            raise AntiphonError(f"{output} is a directory. Provide a file name.")
        if status or not path.exists():
            check_not_read_only(output)
            check_creatable(output)


def _get_regular_file_status(path: PathLike, standard_stream: TextIO) -> os.stat_result | None:
    """Return the status of `path`, or of `standard_stream` for `-`, if that is a regular file."""
    with suppress(OSError, AttributeError, ValueError):  # A replaced stream has no descriptor.
        is_stream = str(path) == STANDARD_STREAM
        status = os.fstat(standard_stream.fileno()) if is_stream else Path(path).stat()
        return status if S_ISREG(status.st_mode) else None
    return None


def check_output_prefix(prefix: PathLike) -> None:
    """Raise `AntiphonError` if `prefix` has no file name to which a suffix could be added."""
    if str(prefix).endswith(("/", os.sep)) or not Path(prefix).name:
        raise AntiphonError(
            f"--out {prefix} must be a prefix, not a directory. Try {Path(prefix, 'corpus')}."
        )


def claim_derived_outputs(
    prefix: Path,
    outputs: Iterable[PathLike],
    command: str,
    inputs: Sequence[PathLike],
    other_inputs: Sequence[PathLike] = (),
) -> OutputManifest:
    """Check `outputs`, which `command` derives from `inputs`, and return their manifest.

    The manifest is the hidden file `.PREFIX.outputs.json`. It identifies `inputs` by relative path,
    so that a project can be moved. `other_inputs` are protected too, but may differ in a rerun.
    """
    paths, directory = list(map(Path, outputs)), prefix.parent.resolve()
    for path in paths:
        _check_destination(path, [*inputs, *other_inputs])
        for compressed_path in (Path(f"{path}{suffix}") for suffix in COMPRESSED_SUFFIXES):
            if compressed_path.exists():
                raise AntiphonError(
                    f"{compressed_path} exists, and {path} would be read instead of it. "
                    "Choose another --out, or delete the file."
                )
    input_names = [
        # Nothing identifies a pipe's contents, so it never equals an earlier input.
        uuid4().hex if is_pipe(name) else os.path.relpath(Path(name).resolve(), directory)
        for name in inputs
    ]
    origin = f"{command} {sha256(json.dumps(input_names).encode()).hexdigest()}"
    manifest = OutputManifest(prefix.with_name(f".{prefix.name}.outputs.json"), paths, origin)
    manifest.check_outputs()
    return manifest


def print_summary(lines: Iterable[str]) -> None:
    """Print `lines` for a person to read, with control characters escaped."""
    write_lines(STANDARD_STREAM, map(escape_control_characters, lines))
