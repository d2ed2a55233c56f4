"""The record that readers of keyed formats yield, so that two files can be paired."""

from typing import NamedTuple


class KeyedUnit(NamedTuple):
    line_number: int
    identifier: str  # Distinguishes units with the same source. It may be empty.
    source: str
    target: str  # Empty if the unit is not translated.
    is_reviewed: bool
    flags: str = ""  # Separated by commas.
