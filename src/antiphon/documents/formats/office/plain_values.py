"""Text without runs, such as a chart label or a book title."""

import re
from collections.abc import Callable

from lxml.etree import _Element as Element

from antiphon.documents.passages import InlineTag, Passage, join_strings, serialize_passage

LINE_BREAKS = re.compile(r"([\t\n\r]+)")


def get_plain_text(passage: Passage) -> str:
    """Return the text of `passage`, with its `LINE_BREAKS`: each is the name of a break tag."""
    return "".join(
        part if isinstance(part, str) else part.name if part.kind == "break" else ""
        for part in passage
    )


class PlainValue:
    """The `TextUnit` for the text or an `attribute` of `element`. `decode` and `encode` escape."""

    def __init__(
        self,
        element: Element,
        decode: Callable[[str], str] = str,
        encode: Callable[[str], str] = str,
        attribute: str | None = None,
    ) -> None:
        self._element, self._encode, self._attribute = element, encode, attribute
        raw = element.get(attribute) if attribute else element.text
        self.passage = join_strings(
            InlineTag(text, "break", text) if index % 2 else text
            for index, text in enumerate(LINE_BREAKS.split(decode(raw or "")))
        )

    def write_target(self, target: Passage) -> None:
        raw = self._encode(serialize_passage(target))
        if self._attribute:
            self._element.set(self._attribute, raw)
        else:
            self._element.text = raw
