"""The suffixes of structured files, which must not be read or replaced as lines of text."""

import re
from pathlib import Path

from antiphon.errors import AntiphonError
from antiphon.files.reading import COMPRESSED_SUFFIXES, PathLike, is_pipe, read_bytes

# Formats that a translated document may have.
DOCUMENT_SUFFIXES = frozenset(
    {".po", ".pot", ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff", ".xml", ".sgm", ".sgml"}
    | {".docx", ".pptx", ".xlsx", ".odt", ".odp", ".ods", ".epub", ".srt", ".vtt", ".ass", ".ssa"}
    | {".strings", ".xcstrings", ".properties", ".ftl", ".yml", ".yaml"}
)
# Formats that no command writes to a file that the user names.
RESOURCE_SUFFIXES = frozenset(
    {".tmx", ".tbx", ".sdltm", ".sdltb", ".pdf", ".doc", ".xls", ".parquet"}
    | {".zip", ".tar", ".tgz", ".safetensors", ".model", ".toml"}
)
# Formats of reports, tables and catalogs, which do not hold one sentence per line.
DATA_SUFFIXES = frozenset({".csv", ".json", ".jsonl", ".ndjson", ".html", ".htm", ".xhtml"})
# For files with another suffix. `.arb`, for one, is both a JSON format and a language code.
_SIGNATURE = re.compile(
    rb'(\xef\xbb\xbf)?(<\?xml\s|WEBVTT\s|\{\s*\n\s*"|((#.*)?\r?\n)*+msgid ".*"\r?\nmsgstr ")'
)


def get_format_suffix(path: PathLike) -> str:
    """Return the lowercase suffix of `path` that precedes any compression suffix."""
    name = Path(Path(path).name.lower())
    return (name.with_suffix("") if name.suffix in COMPRESSED_SUFFIXES else name).suffix


def check_plain_text(path: PathLike) -> None:
    """Raise if `path` is a structured file, whose syntax would be read as sentences."""
    suffix = get_format_suffix(path)
    head = b"" if is_pipe(path) else next(read_bytes(path), b"")
    if (
        suffix in DOCUMENT_SUFFIXES | RESOURCE_SUFFIXES | DATA_SUFFIXES
        or (suffix in (".tsv", ".tab") and b"\t" in head)
        or _SIGNATURE.match(head)
    ):
        raise AntiphonError(
            f"{path} is a structured file, whose keys and markup would be read as sentences. "
            "Provide plain text with one sentence per line, in a file such as NAME.txt."
        )
