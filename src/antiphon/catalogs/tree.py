"""The tree that every catalog format is parsed into. Offsets are in characters."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from antiphon.text.plurals import PLURAL_CATEGORIES
from antiphon.text.source_text import SourceText

MAX_DEPTH = 100
REVIEW_COMMENT = "Machine translation, needs review"
OUTDATED_COMMENT = "Source text changed, needs review"
REVIEW_MARKS = REVIEW_COMMENT, OUTDATED_COMMENT

KeyPath = tuple[str, ...]


class Markup(NamedTuple):
    """Syntax inside a value, such as an element or a variable, that is written back verbatim."""

    text: str  # Represents it in `Value.text`. It is a protected span.
    raw: str


@dataclass(frozen=True, slots=True)
class Value:
    """A translatable string."""

    text: str  # Without quotes and escapes.
    start: int
    end: int
    flags: Sequence[str] = ()  # The syntax of its directives, as gettext flags.
    markup: Sequence[Markup] = ()
    escapes: Mapping[str, str] | None = None  # How the file spells characters of `text`.
    count_placeholder: str | None = None  # Displays the number of a plural, if it is known.


class PluralKey(NamedTuple):
    """The part of a key that is a CLDR category. Siblings with one `prefix` form a plural."""

    prefix: str
    category: str
    start: int
    end: int
    is_ordinal: bool = False


@dataclass(eq=False, slots=True)
class Node:
    """A key with a `value`, with `children`, or with neither if it is not translatable."""

    key: str
    text: str  # The text that the offsets refer to.
    body_start: int
    body_end: int
    value: Value | None = None
    children: list["Node"] | None = None
    plural: PluralKey | None = None
    separator: str = ""  # Between `children`, in addition to whitespace.
    notes: tuple[str, ...] = ()
    comment_start: int | None = None  # Of the comments directly above it.
    comment_end: int | None = None  # Of the comment on its last line.
    # An equivalent node in another text, in which each value is a whole sentence.
    expansion: "Node | None" = None
    inherited_keys: frozenset[str] = frozenset()  # Defined here by a reference to another node.
    accepts_comment: bool = False
    is_closed: bool = False  # No child can be added to it.
    is_required: bool = False  # Neither it nor a descendant can be omitted.
    is_unnamed: bool = False  # It has no key in the file, so it cannot be added to a parent.
    is_source_only: bool = False  # It is not added to an existing target file.
    is_empty: bool = False  # It reserves the key, but is not a translation.
    needs_review: bool = False  # It is marked for review.

    @property
    def start(self) -> int:
        return self.body_start if self.comment_start is None else self.comment_start

    @property
    def end(self) -> int:
        return self.body_end if self.comment_end is None else self.comment_end


class LocaleLabel(NamedTuple):
    """The language code that a file declares."""

    code: str
    start: int
    end: int


@dataclass
class Catalog(ABC):
    """A parsed file in one language. Subclasses parse `source` and write the format's syntax."""

    source: SourceText
    root: Node = field(init=False)
    label: LocaleLabel | None = field(init=False, default=None)

    has_explicit_zero = False  # The form `zero` is used for 0 in every language.
    has_sorted_keys = False
    has_line_numbers = True

    def __post_init__(self) -> None:
        self.root = self.parse_root(self.source.text)

    @abstractmethod
    def parse_root(self, text: str) -> Node:
        """Parse `text`. Raise `AntiphonError` with the line and cause if it is malformed."""

    @abstractmethod
    def encode_value(self, node: Node, value: Value, text: str) -> str:
        """Return the syntax for `text`, to replace the range of `value` in `node`."""

    def format_comment(self, text: str) -> str:
        return f"# {text}"

    def format_category(self, category: str) -> str:
        """Return the syntax that replaces the range of a `PluralKey`."""
        return category

    def format_label(self, language: str) -> str:
        """Return the syntax that replaces the range of `label`."""
        return f'"{language}"'

    def mark_for_review(self, head: str) -> str:
        """Mark a value for review without a comment. `head` is its node's text before it."""
        return head

    def adapt_text(self, text: str, base: "Catalog") -> str:
        """Finish the output `text`, which is the file `base` with entries written from this one."""
        return text

    def check_depth(self, depth: int, offset: int) -> None:
        if depth > MAX_DEPTH:
            raise self.source.create_error(offset, f"keys are nested over {MAX_DEPTH} deep.")


def iterate_values(
    node: Node, path: KeyPath = (), needs_review: bool = False
) -> Iterator[tuple[KeyPath, Node, str, bool]]:
    """Yield the path, node, text and review mark of each value under `node`."""
    needs_review = needs_review or node.needs_review
    node = node.expansion or node
    if node.value:
        yield path, node, node.value.text, needs_review
    for child in node.children or ():
        yield from iterate_values(child, (*path, child.key), needs_review)


def format_key_path(path: KeyPath) -> str:
    return ".".join(filter(None, path))


def create_root(text: str, children: list[Node]) -> Node:
    """Return the root of a format that has no syntax around its entries."""
    start, end = (children[0].start, children[-1].end) if children else (len(text), len(text))
    return Node("", text, start, end, children=children)


def get_indent(text: str, offset: int) -> str | None:
    """Return the whitespace before `offset`, or None if its line has other text before it."""
    start = offset
    while start and text[start - 1] in " \t":
        start -= 1
    return text[start:offset] if not start or text[start - 1] in "\r\n" else None


def attach_comments(nodes: list[Node], offset: int, comment: re.Pattern[str]) -> None:
    """Extend the sibling `nodes`, which follow `offset`, to their adjacent comments.

    The last group that matches in `comment` is a comment's text.
    """
    for node in nodes:
        text, notes = node.text, list[str]()
        indent = get_indent(text, node.body_start)
        for match in reversed(list(comment.finditer(text, offset, node.body_start))):
            is_adjacent = text.count("\n", match.end(), node.start) <= 1
            # A comment with another indent belongs to another level.
            if not is_adjacent or indent is None or get_indent(text, match.start()) != indent:
                break
            node.comment_start = match.start()
            notes.append(match[match.lastindex or 0].strip())
        node.notes = tuple(reversed(notes))
        node.needs_review = any(note.startswith(REVIEW_MARKS) for note in notes)
        offset = node.body_end
        while text.startswith((" ", "\t"), offset):
            offset += 1
        if trailing := comment.match(text, offset):
            node.comment_end = trailing.end()
        offset = node.end


def mark_plural_keys(nodes: list[Node]) -> None:
    """Mark `nodes` as one plural if they are values whose keys are CLDR categories."""
    keys = [node.key for node in nodes]
    if "other" not in keys or not set(keys).issubset(PLURAL_CATEGORIES):
        return
    texts = [node.value.text for node in nodes if node.value]
    if len(texts) == len(nodes) and ("one" in keys or any("count" in text for text in texts)):
        for node in nodes:
            mark_plural_key(node, "")


def mark_plural_key(node: Node, prefix: str, is_ordinal: bool = False) -> None:
    """Mark the end of the key of `node`, after `prefix`, as a plural category."""
    offset = node.text.find(node.key, node.body_start, node.body_end)
    if offset >= 0:  # Otherwise the key is written with escapes.
        category, end = node.key.removeprefix(prefix), offset + len(node.key)
        node.plural = PluralKey(prefix, category, end - len(category), end, is_ordinal)
