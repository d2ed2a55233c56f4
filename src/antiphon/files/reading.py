"""Reading bytes, text and lines from files, compressed files and pipes."""

import json
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import webencodings
from xopen import xopen

from antiphon.errors import AntiphonError

STANDARD_STREAM = "-"
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
MAX_LINE_CHARACTERS = 10_000_000
# Limits for a file that is loaded into memory in full.
MAX_CHARACTERS, MAX_LINES = 200_000_000, 10_000_000
_CHUNK_BYTES = 1 << 18

PathLike = str | Path


def get_display_name(path: PathLike) -> str:
    """Return the name of `path` for use in messages."""
    return "standard input" if str(path) == STANDARD_STREAM else str(path)


def is_pipe(path: PathLike) -> bool:
    """Return whether `path` can be read only once."""
    return str(path) == STANDARD_STREAM or Path(path).is_fifo() or Path(path).is_char_device()


def read_bytes(path: PathLike) -> Iterator[bytes]:
    """Yield the decompressed contents of `path` in chunks, as soon as they are available."""
    try:
        stream: Any = (
            sys.stdin.buffer if str(path) == STANDARD_STREAM else xopen(path, "rb", threads=0)
        )
        try:
            while chunk := stream.read1(_CHUNK_BYTES):
                yield chunk
        finally:
            if stream is not getattr(sys.stdin, "buffer", None):
                stream.close()
    except OSError as error:
        raise AntiphonError(
            f"Cannot read {get_display_name(path)}: {error.strerror or error}."
        ) from error
    except Exception as error:  # The exception class depends on xopen's decompressor.
        raise AntiphonError(f"{path} is corrupt or truncated ({error}); copy it again.") from error


def read_chunks(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Yield decoded text with line endings unchanged. A byte order mark overrides `encoding`."""
    return decode_chunks(read_bytes(path), get_display_name(path), encoding)


def decode_chunks(chunks: Iterator[bytes], display_name: str, encoding: str) -> Iterator[str]:
    """Decode `chunks` like `read_chunks`. Errors refer to the data as `display_name`."""
    if (resolved_encoding := webencodings.lookup(encoding)) is None:
        raise AntiphonError(
            f"Unknown encoding {encoding!r}; try utf-8, shift_jis, gb18030 or windows-1252."
        )
    line_count = 0
    try:
        for chunk in filter(None, _decode_incrementally(chunks, resolved_encoding)):
            line_count += chunk.count("\n")
            yield chunk
    except UnicodeDecodeError as error:
        line_count += error.object[: error.start].decode(error.encoding, "ignore").count("\n")
        invalid_bytes = error.object[error.start : error.end]
        raise AntiphonError(
            f"{display_name}, line {line_count + 1}: the bytes {invalid_bytes!r} are not "
            f"{error.encoding}. Save the file as UTF-8, or specify its encoding with "
            "--encoding (such as shift_jis, gb18030 or windows-1252)."
        ) from error


def _decode_incrementally(
    chunks: Iterator[bytes], encoding: webencodings.Encoding
) -> Iterator[str]:
    first_chunk = next(chunks, b"")
    # BOM detection buffers three bytes, and a pipe's first line may be shorter.
    decoder = (
        encoding.codec_info.incrementaldecoder("strict")
        if first_chunk.isascii()
        else webencodings.IncrementalDecoder(encoding, "strict")
    )
    yield from map(decoder.decode, chain([first_chunk], chunks))
    yield decoder.decode(b"", final=True)


def read_text(path: PathLike, encoding: str = "utf-8", max_characters: int = MAX_CHARACTERS) -> str:
    """Read a file into a string, or raise if it exceeds `max_characters`."""
    chunks, character_count = [], 0
    for chunk in read_chunks(path, encoding):
        if (character_count := character_count + len(chunk)) > max_characters:
            raise _create_size_error(path, f"{max_characters:,} characters")
        chunks.append(chunk)
    return "".join(chunks)


def read_all_lines(
    path: PathLike, encoding: str = "utf-8", max_characters: int = MAX_CHARACTERS
) -> list[str]:
    """Read a file's lines, or raise if it exceeds `max_characters` or `MAX_LINES`."""
    lines: list[str] = []
    character_count = 0
    for block in read_line_blocks(path, encoding):
        lines += block
        if (
            character_count := character_count + sum(map(len, block)) + len(block)
        ) > max_characters:
            raise _create_size_error(path, f"{max_characters:,} characters")
        if len(lines) > MAX_LINES:
            raise _create_size_error(path, f"{MAX_LINES:,} lines")
    return lines


def _create_size_error(path: PathLike, limit: str) -> AntiphonError:
    return AntiphonError(
        f"{get_display_name(path)} has over {limit}, the limit for loading it into memory. "
        "Check the path, or split the file."
    )


def read_line_blocks(path: PathLike, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Yield lists of complete lines as they arrive, without waiting for a pipe to close."""
    line_count, partial_line = 0, ""
    for chunk in read_chunks(path, encoding):
        text = partial_line + chunk
        *lines, partial_line = text.split("\n")
        if lines:
            _check_line_length(path, line_count + 1, lines[0])  # The rest fit in one chunk.
            line_count += len(lines)
            yield (
                [_strip_line(line) for line in lines] if "\r" in text or "\ufeff" in text else lines
            )
        _check_line_length(path, line_count + 1, partial_line)
    if partial_line.lstrip("\ufeff"):
        yield [_strip_line(partial_line)]


def _check_line_length(path: PathLike, line_number: int, line: str) -> None:
    if len(line) > MAX_LINE_CHARACTERS:
        raise AntiphonError(
            f"{get_display_name(path)}, line {line_number}: over {MAX_LINE_CHARACTERS:,} "
            "characters long. "
            "Only LF ends a line; put one sentence on each line."
        )


def _strip_line(line: str) -> str:
    # Concatenated files keep their byte order marks, each at the start of a line.
    return line.rstrip("\r").lstrip("\ufeff")


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Yield lines without line endings. Only LF ends a line; `-` is standard input."""
    for block in read_line_blocks(path, encoding):
        yield from block


def check_readable(path: PathLike, encoding: str = "utf-8") -> None:
    """Read `path` to the end, so that a decoding error is raised before a long job starts."""
    if not is_pipe(path):
        for _ in read_line_blocks(path, encoding):
            pass


def read_json(path: PathLike) -> Any:
    """Parse a JSON file, reporting syntax errors with the line number."""
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise AntiphonError(f"{path}, line {error.lineno}: not JSON ({error.msg}).") from error
    except (RecursionError, ValueError) as error:
        raise AntiphonError(f"{path}: cannot read this JSON ({error}).") from error
