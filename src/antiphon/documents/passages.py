"""Passages: running text with inline markup, the representation shared by all formats."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from antiphon.documents.packed_list import Packable


@dataclass(frozen=True, slots=True)
class InlineTag(Packable):
    """Markup inside a passage. It can move with the adjacent words but is never modified."""

    raw: str  # The markup as written in the file.
    # A "word" is part of the sentence, like inline code. A comment is "hidden".
    kind: Literal["open", "close", "word", "hidden", "break"]
    name: str = ""  # Equal for the two tags of a pair.
    is_fixed: bool = False  # If true, the tags of its sentence must keep their order.


# The strings are unescaped text.
Passage = list[str | InlineTag]


def join_strings(parts: Iterable[str | InlineTag]) -> Passage:
    """Concatenate adjacent strings in `parts` and drop empty ones."""
    passage: Passage = []
    strings: list[str] = []
    for part in filter(None, parts):
        if isinstance(part, str):
            strings.append(part)
        else:
            passage += ["".join(strings), part] if strings else [part]
            strings.clear()
    return [*passage, "".join(strings)] if strings else passage


def balance_tags(parts: Iterable[str | InlineTag]) -> Passage:
    """Build a well-nested passage, in which unmatched tags of `parts` are hidden and fixed."""
    passage = join_strings(parts)
    stack: list[tuple[int, InlineTag]] = []
    unmatched: list[tuple[int, InlineTag]] = []
    for index, part in enumerate(passage):
        if isinstance(part, InlineTag) and part.kind == "open":
            stack.append((index, part))
        elif isinstance(part, InlineTag) and part.kind == "close":
            if stack and stack[-1][1].name == part.name:
                stack.pop()
            else:
                unmatched.append((index, part))
    for index, tag in stack + unmatched:
        passage[index] = replace(tag, kind="hidden", is_fixed=True)
    return passage


def get_kind(part: str | InlineTag) -> str:
    """Return the kind of a tag, or "text" for a string."""
    return "text" if isinstance(part, str) else part.kind


def strip_tags(passage: Passage) -> str:
    return "".join(part for part in passage if isinstance(part, str))


def serialize_passage(passage: Passage, escape: Callable[[str], str] = str) -> str:
    """Write `passage` in a file's syntax: text through `escape`, tags as their raw markup."""
    return "".join(escape(part) if isinstance(part, str) else part.raw for part in passage)
