"""Conversion between a paragraph of formatted runs and a passage, for all Office formats.

A `Dialect` reads a paragraph's XML as items. The most frequent formatting needs no tag, and each
stretch of other formatting becomes a tag pair. Writing creates new runs for the translated text
and moves all other elements to the positions of their tags.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable
from copy import deepcopy
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

from antiphon.corpus.formats.xml_stream import get_local_name
from antiphon.documents.formats.office.plain_values import LINE_BREAKS
from antiphon.documents.passages import InlineTag, Passage, balance_tags

TagKind = Literal["open", "close", "word", "hidden", "break"]
Style = frozenset[Hashable]


class Content(NamedTuple):
    value: str | Element
    run: Element | None  # The run that contains `value`, if any.


@dataclass(slots=True)
class Markup:
    """Content that is not translated, such as an image, a field or one end of a bookmark."""

    contents: list[Content]
    kind: TagKind
    name: str = ""  # Equal for both ends of a range.

    @classmethod
    def from_element(
        cls, element: Element, run: Element | None, kind: TagKind, name: str = ""
    ) -> "Markup":
        return cls([Content(element, run)], kind, name)


class Text(NamedTuple):
    text: str
    run: Element | None


@dataclass(slots=True)
class Container:
    """An element around runs, such as a hyperlink."""

    element: Element
    parent: Element  # Of `items`: `element` or its child.
    items: list["Item"]
    name: str = ""


Item = Text | Markup | Container


class Dialect(ABC):
    """The paragraph markup of one XML vocabulary."""

    # Local names of children that stay before and after the content of a paragraph or container.
    leading_names: frozenset[str] = frozenset()
    trailing_names: frozenset[str] = frozenset()

    @abstractmethod
    def read_paragraph(self, paragraph: Element) -> list[Item]:
        """Return the content of `paragraph`. What is omitted is deleted by a translation."""

    @abstractmethod
    def get_style(self, run: Element) -> Style:
        """Return the formatting properties of `run`, without those that are invisible."""

    @abstractmethod
    def append_text(self, parent: Element, text: str) -> None:
        """Append `text` to `parent`, which is a new run unless the text had none."""

    def append_element(self, parent: Element, element: Element) -> None:
        element.tail = None
        parent.append(element)


class _Scope(NamedTuple):
    """The effect of a start tag: text is formatted like `run`, inside `container` if any."""

    run: Element | None
    container: Container | None = None


# What a tag stands for. A string is a literal line break, and None ends the innermost scope.
_Action = Markup | _Scope | str | None


class Paragraph:
    """The `TextUnit` for a paragraph. The `raw` of each tag is an index into `_actions`."""

    def __init__(self, element: Element, dialect: Dialect) -> None:
        self.element, self._dialect = element, dialect
        self._actions: list[_Action] = []
        self.passage, self._base_run = self._convert_items(dialect.read_paragraph(element))

    def write_target(self, target: Passage) -> None:
        trailing_elements = self._clear_content(self.element)
        stack = [(self.element, self._base_run)]
        pending: list[tuple[Element, Content]] = []  # Each with its parent.
        for part in target:
            parent, run = stack[-1]
            action = part if isinstance(part, str) else self._actions[int(part.raw)]
            if isinstance(action, str):
                pending.append((parent, Content(action, run)))
            elif action is None:
                stack.pop()
            elif isinstance(action, Markup):
                pending += ((parent, content) for content in action.contents)
            else:
                if container := action.container:
                    pending.append((parent, Content(container.element, None)))
                    self._clear_content(parent := container.parent)
                stack.append((parent, action.run))
        for (parent, run), group in groupby(pending, lambda pair: (pair[0], pair[1].run)):
            self._append_run(parent, run, [content.value for _, content in group])
        self.element.extend(trailing_elements)

    def _convert_items(self, items: list[Item]) -> tuple[Passage, Element | None]:
        """Return the passage for sibling `items`, and the run that formats its untagged text."""
        texts = [item for item in items if isinstance(item, Text) and item.text]
        styles = self._list_styles(texts)
        base_style = _select_base_style(texts, styles)
        base_run = texts[styles.index(base_style)].run if texts else None
        remaining_styles = iter(styles)
        parts: Passage = []
        open_style, text_end = base_style, 0  # `text_end` is the index after the latest text.

        def close_style() -> None:
            if open_style != base_style:
                parts.insert(text_end, self._create_tag(None, "close"))

        for item in items:
            if isinstance(item, Text):
                if not item.text:
                    continue
                if (style := next(remaining_styles)) != open_style:
                    close_style()
                    if (open_style := style) != base_style:
                        parts.append(self._create_tag(_Scope(item.run), "open"))
                parts += self._convert_text(item)
                text_end = len(parts)
                continue
            if isinstance(item, Container) or item.kind in ("open", "close"):
                close_style()
                open_style = base_style
            if isinstance(item, Container):
                content, run = self._convert_items(item.items)
                parts.append(self._create_tag(_Scope(run, item), "open", item.name))
                parts += [*content, self._create_tag(None, "close", item.name)]
            else:
                parts.append(self._create_tag(item, item.kind, item.name))
        close_style()
        return balance_tags(parts), base_run

    def _list_styles(self, texts: list[Text]) -> list[Style]:
        if len(texts) < 2:
            return [Style()] * len(texts)
        styles = [Style() if run is None else self._dialect.get_style(run) for _, run in texts]
        for index in range(1, len(texts) - 1):
            if texts[index].text == " " and styles[index - 1] == styles[index + 1]:
                styles[index] = styles[index - 1]
        return styles

    def _convert_text(self, item: Text) -> Passage:
        return [
            self._create_tag(text, "break", text) if index % 2 else text
            for index, text in enumerate(LINE_BREAKS.split(item.text))
        ]

    def _create_tag(self, action: _Action, kind: TagKind, name: str = "") -> InlineTag:
        self._actions.append(action)
        return InlineTag(str(len(self._actions) - 1), kind, name)

    def _clear_content(self, parent: Element) -> list[Element]:
        """Remove all but the leading children. Return the trailing ones."""
        parent.text = None
        trailing_elements = []
        for child in list(parent):
            if (name := get_local_name(child)) not in self._dialect.leading_names:
                parent.remove(child)
            if name in self._dialect.trailing_names:
                trailing_elements.append(child)
        return trailing_elements

    def _append_run(
        self, parent: Element, run: Element | None, values: list[str | Element]
    ) -> None:
        """Append `values` to `parent`, inside a copy of `run` without its content."""
        if run is not None:
            parent = etree.SubElement(parent, run.tag, run.attrib)
            if (properties := next(run.iterchildren("{*}rPr"), None)) is not None:
                parent.append(deepcopy(properties))
        for is_text, group in groupby(values, lambda value: isinstance(value, str)):
            if is_text:
                self._dialect.append_text(parent, "".join(group))
            else:
                for element in group:
                    self._dialect.append_element(parent, element)


def _select_base_style(texts: list[Text], styles: list[Style]) -> Style:
    """Select the style that leaves the fewest tags; in a tie, the plainest, then the longest."""
    if len(set(styles)) < 2:
        return styles[0] if styles else Style()
    stretch_counts = Counter(style for style, _ in groupby(styles))
    lengths: Counter[Style] = Counter()
    for text, style in zip(texts, styles, strict=True):
        lengths[style] += len(text.text)
    return max(lengths, key=lambda style: (stretch_counts[style], -len(style), lengths[style]))
