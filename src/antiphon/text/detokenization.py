"""Detokenization: restoring spaces and full-width punctuation."""

import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from antiphon.errors import import_extra
from antiphon.text.languages import get_primary_subtag
from antiphon.text.segmenters import get_writing_system

# Marker tokens that override the detokenizer, which would otherwise split `https://a.b/c`. NFKC
# replaces both characters, so normalized text cannot contain them.
NO_SPACE, SPACE = "\uffed", "\uffe8"

# NFKC maps each value to its key.
_FULL_WIDTH_FORMS = {mark: chr(ord(mark) + 0xFEE0) for mark in string.punctuation} | {"...": "…"}
_ASCII_PUNCTUATION = re.compile(r"\.\.\.|[!-/:-@\[-`{-~]")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_CJK_CHARACTER = re.compile("[“”\\u3000-\\u9fff\\U00020000-\\U0003ffff]")
# Maximum characters of adjacent punctuation to skip when finding a mark's neighbor.
_CONTEXT_LENGTH = 8


def find_spaces(text: str, words: Sequence[str]) -> list[bool] | None:
    """Return whether a space precedes each word after the first; None if `words` do not match."""
    spaces, offset = [], 0
    for word in words:
        spaces.append(text.startswith(" ", offset))
        offset += spaces[-1]
        if not text.startswith(word, offset):
            return None
        offset += len(word)
    return spaces[1:]


def add_space_markers(words: Sequence[str], spaces: Sequence[bool], language: str) -> list[str]:
    """Insert a marker token wherever `spaces` differs from the language's default spacing."""
    tokens = list(words[:1])
    for word, space, default_space in zip(
        words[1:], spaces, _get_default_spaces(words, language), strict=True
    ):
        if space != default_space:
            tokens.append(SPACE if space else NO_SPACE)
        tokens.append(word)
    return tokens


def parse_space_markers(text: str) -> tuple[list[str], dict[int, bool]]:
    """Split `text` into words and spacing overrides, keyed by the index of the following word."""
    words: list[str] = []
    spaces = {}
    for word in re.findall(rf"[{SPACE}{NO_SPACE}]|[^\s{SPACE}{NO_SPACE}]+", text):
        if word in (SPACE, NO_SPACE):
            spaces[len(words)] = word == SPACE
        else:
            words.append(word)
    return words, spaces


def join_words(words: Sequence[str], spaces: dict[int, bool], language: str) -> str:
    """Join `words` with the language's default spacing, overridden by index in `spaces`."""
    parts = list(words[:1])
    for index, default_space in enumerate(_get_default_spaces(words, language), 1):
        parts.append(f" {words[index]}" if spaces.get(index, default_space) else words[index])
    return "".join(parts)


def _get_default_spaces(words: Sequence[str], language: str) -> list[bool]:
    if get_writing_system(language) not in ("spaced", "korean"):
        edges = (left[-1] + right[0] for left, right in pairwise(words))
        return [edge.isascii() and edge.isalnum() for edge in edges]
    text = _load_moses_detokenizer(get_primary_subtag(language)).detokenize(words, unescape=False)
    return find_spaces(text, words) or [True] * (len(words) - 1)


@cache
def _load_moses_detokenizer(language: str) -> Any:
    # One of sacremoses' rules for Czech raises an error when it applies.
    return import_extra("sacremoses", "classic").MosesDetokenizer(language.replace("cs", ""))


def find_full_width_punctuation(lines: Sequence[str], language: str) -> list[str]:
    """Return the ASCII marks that are mostly full-width in Chinese or Japanese `lines`."""
    if get_writing_system(language) not in ("chinese", "japanese"):
        return []
    ascii_counts = Counter(mark[0] for line in lines for mark in _find_marks_in_cjk_text(line))
    text = "".join(lines)
    return [
        mark
        for mark, full_width_form in _FULL_WIDTH_FORMS.items()
        if text.count(full_width_form) > ascii_counts[mark]
    ]


def restore_full_width(text: str, marks: Sequence[str]) -> str:
    """Undo NFKC on `marks`, except inside numbers, URLs and other Latin text."""
    if not marks:
        return text
    offsets = {mark.start() for mark in _find_marks_in_cjk_text(text) if mark[0] in marks}
    for pair in _BRACKETED.finditer(text):
        if offsets & (bracket_offsets := {pair.start(), pair.end() - 1}):
            offsets |= bracket_offsets
    return _ASCII_PUNCTUATION.sub(
        lambda mark: _FULL_WIDTH_FORMS[mark[0]] if mark.start() in offsets else mark[0], text
    )


def _find_marks_in_cjk_text(text: str) -> Iterator[re.Match[str]]:
    """Yield ASCII punctuation that is next to CJK text or ends a line that contains some."""
    if _CJK_CHARACTER.search(text):
        for mark in _ASCII_PUNCTUATION.finditer(text):
            before = text[max(mark.start() - _CONTEXT_LENGTH, 0) : mark.start()].rstrip(
                string.punctuation
            )
            after = text[mark.end() : mark.end() + _CONTEXT_LENGTH].lstrip(string.punctuation)
            if not after or _CJK_CHARACTER.search(before[-1:] + after[0]):
                yield mark
