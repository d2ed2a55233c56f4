"""The encoding that a PO, XML or HTML file declares."""

import re

from antiphon.errors import AntiphonError
from antiphon.files import PathLike, is_pipe, read_bytes, read_chunks

_DECLARATION = re.compile(
    rb"""(?i)(?:<\?xml\s|<meta\s|"Content-Type:)[^<>]{0,200}?(?:charset|encoding)\s*=\s*["']?"""
    rb"(?!utf|charset)([\w-]+)"
)
_DECLARATION_SEARCH_BYTES = 1 << 18


def find_declared_encoding(data: bytes) -> str | None:
    """Return the encoding that the start of `data` declares, unless it is a UTF encoding."""
    match = _DECLARATION.search(data, 0, _DECLARATION_SEARCH_BYTES)
    return match[1].decode() if match else None


def resolve_encoding(path: PathLike, requested_encoding: str) -> str:
    """Return a non-default `requested_encoding`, else UTF-8 if valid, else the declared encoding.

    UTF-8 takes precedence because editors convert files without updating their declarations.
    """
    if requested_encoding != "utf-8" or is_pipe(path):
        return requested_encoding
    if declared := find_declared_encoding(next(read_bytes(path), b"")):
        try:
            for _ in read_chunks(path):
                pass
        except AntiphonError:
            return declared
    return requested_encoding
