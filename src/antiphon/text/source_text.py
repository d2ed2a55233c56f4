"""Positions in a decoded file."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from antiphon.errors import AntiphonError


@dataclass(frozen=True)
class SourceText:
    """The text of a file, with its display name for error messages."""

    name: str
    text: str

    def get_line_number(self, offset: int) -> int:
        """Return the 1-based line of the character at `offset`."""
        return bisect_left(self._newline_offsets, offset) + 1

    def create_error(self, offset: int, message: str) -> AntiphonError:
        return self.create_line_error(self.get_line_number(offset), message)

    def create_line_error(self, line_number: int, message: str) -> AntiphonError:
        return AntiphonError(f"{self.name}, line {line_number}: {message}")

    @cached_property
    def _newline_offsets(self) -> Sequence[int]:
        return array("L", (match.start() for match in re.finditer("\n", self.text)))


def compute_character_offsets(data: bytes) -> Sequence[int]:
    """Map each byte offset in the UTF-8 `data`, as parsers report it, to a character offset."""
    if data.isascii():
        return range(len(data) + 1)
    return array("I", accumulate((byte & 0xC0 != 0x80 for byte in data), initial=0))
