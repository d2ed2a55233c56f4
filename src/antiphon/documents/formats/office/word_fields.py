"""Word's complex fields: `begin`, an instruction, `separate`, a cached result and `end`.

The markers are inside runs, and a field can contain other fields and span paragraphs.
"""

import re
from dataclasses import dataclass

from lxml.etree import _Element as Element

from antiphon.documents.formats.office.elements import get_attribute

_FIELD_TAGS = ("{*}fldChar", "{*}instrText")
_PROSE_INSTRUCTION = re.compile(r"\s*(?:HYPERLINK|TOC)\b", re.IGNORECASE)
_INVISIBLE_INSTRUCTION = re.compile(r"\s*(?:XE|TA|TC|RD|SET)\b", re.IGNORECASE)


def has_prose_result(instruction: str) -> bool:
    """Check whether a field displays the author's words, instead of a computed value."""
    return bool(_PROSE_INSTRUCTION.match(instruction))


def find_unclosed_fields(root: Element) -> set[Element]:
    """Return the `begin` markers that have no `end`."""
    stack = []
    for marker in root.iter("{*}fldChar"):
        if (marker_type := get_attribute(marker, "fldCharType")) == "begin":
            stack.append(marker)
        elif marker_type == "end" and stack:
            stack.pop()
    return set(stack)


@dataclass
class _Field:
    is_parent_protected: bool
    instruction: str = ""


class FieldState:
    """The open fields at a position in a story. The markers in `ignored` open none."""

    def __init__(self, ignored: set[Element]) -> None:
        self._ignored = ignored
        self._stack: list[_Field] = []
        self.is_protected = False  # Inside an instruction or a computed result.
        self.is_visible = True  # Whether the field that ended last displays anything.

    @property
    def depth(self) -> int:
        return len(self._stack)

    def consume_element(self, element: Element) -> None:
        """Advance past the markers and instructions in `element`."""
        for marker in element.iter(*_FIELD_TAGS):
            marker_type = get_attribute(marker, "fldCharType")
            if marker_type == "begin":
                if marker not in self._ignored:
                    self._stack.append(_Field(self.is_protected))
                    self.is_protected = True
            elif self._stack:
                field = self._stack[-1]
                if marker_type == "separate":
                    is_computed = not has_prose_result(field.instruction)
                    self.is_protected = field.is_parent_protected or is_computed
                elif marker_type == "end":
                    self.is_protected = self._stack.pop().is_parent_protected
                    self.is_visible = not _INVISIBLE_INSTRUCTION.match(field.instruction)
                elif len(field.instruction.lstrip()) < len("HYPERLINK "):
                    field.instruction = field.instruction.lstrip() + (marker.text or "")
