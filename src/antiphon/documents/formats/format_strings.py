"""Program messages: plain text with format directives and an optional keyboard accelerator."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from antiphon.documents.accelerators import add_accelerator, find_accelerator
from antiphon.documents.edits import Edit, apply_edits, list_passages
from antiphon.documents.formats.plain_text import create_text_edits
from antiphon.documents.passages import InlineTag, Passage, join_strings, serialize_passage
from antiphon.text.messages.icu import has_icu_selector
from antiphon.text.spans import find_spans, mask_spans


class _Syntax(NamedTuple):
    """The format string syntax of one programming language."""

    directive: re.Pattern[str]  # Has one group, around the whole directive.
    special_characters: str  # Each is escaped by doubling it.

    def find_directives(self, text: str) -> list[str]:
        return [match for match in self.directive.findall(text) if not self.is_escape(match)]

    def is_escape(self, match: str) -> bool:
        return match in (2 * character for character in self.special_characters)


_FIELD = r"\{(?:[^{}]|\{[^{}]*+\})*+\}"
_PRINTF = _Syntax(
    re.compile(
        r"(%%|%(?:\d++\$|\([^()]*+\))?[-+ #0']*+(?:\*(?:\d+\$)?|\d*+)(?:\.(?:\*(?:\d+\$)?|\d*+))?"
        r"(?:<PRI\w+>|(?:hh|ll|[hlLqjzt])?[A-Za-z@]))"
    ),
    "%",
)
_PRINTF_ARGUMENT = re.compile(r"%(?:(\d+)\$|(\(.*\)))?[-+ #0'\d.]*(.*)")
_COMMON_PLACEHOLDER = re.compile(r"(?<!%)%(?:\d\$|\(\w+\))?[sd]|\{\w+\}")
_BRACES = _Syntax(re.compile(rf"(\{{\{{|\}}\}}|{_FIELD})"), "{}")
_PRINTF_FLAGS = "awk c gcc-internal go java-printf javascript lua objc perl php python ruby tcl"
# Keyed by gettext flag, without the `-format` suffix.
_SYNTAXES = {
    **dict.fromkeys(_PRINTF_FLAGS.split(), _PRINTF),
    **dict.fromkeys(("c++", "csharp", "python-brace", "rust"), _BRACES),
    **dict.fromkeys(("kde", "qt", "qt-plural"), _Syntax(re.compile(r"(%L?(?:\d\d?|n))"), "")),
    "java": _Syntax(re.compile(rf"(''|{_FIELD}|[{{}}])"), "'"),
    "sh": _Syntax(re.compile(r"(\$\{\w+\}|\$[A-Za-z_]\w*)"), ""),
}
# The formats in which a directive can name its argument by position, as `%2$s` or `{1}`.
_NUMBERED_LANGUAGES = "awk c c++ java-printf objc perl php python-brace ruby tcl"
_NUMBERED_FLAGS = {f"{name}-format" for name in _NUMBERED_LANGUAGES.split()}
_UNNUMBERED_DIRECTIVE = re.compile(r"%[^$(*]*(?<![mn])|\{(?:[:!][^{}]*)?\}")


def is_valid_translation(target: str, source: str, flags: list[str]) -> bool:
    """Check that `target` has the arguments and the outer newlines of `source`."""
    syntaxes = _get_syntaxes(flags)
    expected, actual = (
        (text[:1] == "\n", text[-1:] == "\n", [_get_arguments(text, item) for item in syntaxes])
        for text in (source, target)
    )
    return bool(target) and expected == actual


def _get_arguments(text: str, syntax: _Syntax) -> set[tuple[str, str]]:
    """Return each argument's name or position, and type. `%2$-9s %1$d` equals `%d %s`."""
    directives = syntax.find_directives(text)
    if syntax is not _PRINTF:
        return {(directive, "") for directive in directives}
    positions = map(str, count(1))
    matches = filter(None, map(_PRINTF_ARGUMENT.fullmatch, directives))
    return {(match[1] or match[2] or next(positions), match[3]) for match in matches}


def _get_syntaxes(flags: list[str]) -> list[_Syntax]:
    names = [flag.removesuffix("-format") for flag in flags]
    return list(dict.fromkeys(_SYNTAXES[name] for name in names if name in _SYNTAXES))


class MessageTemplate:
    """The `Template` of the message `source`. Its gettext `flags` select the directive syntax."""

    def __init__(self, source: str, flags: list[str], accelerator_markers: set[str]) -> None:
        self._syntaxes = _get_syntaxes(flags)
        self._source = self._text = source
        self._accelerator = accelerator = find_accelerator(source, accelerator_markers)
        if accelerator:
            self._text = accelerator.remove_from(source)
        self._numbered: dict[str, str] = {}
        if has_icu_selector(source):  # Its branches can span lines, and they repeat its directives.
            parts = enumerate(re.split(r"(\r?\n)", self._text))
            passage = join_strings(
                InlineTag(part, "break") if index % 2 else part for index, part in parts
            )
            self._edits: list[Edit] | None = [Edit.from_passage(0, len(self._text), passage)]
            self.passages, self._syntaxes = [passage], []
            return
        can_number = len(self._syntaxes) == 1 and not _NUMBERED_FLAGS.isdisjoint(flags)
        self._numbered = _number_directives(self._text, self._syntaxes[0]) if can_number else {}
        if self._numbered:
            self._text = _replace_directives(self._text, self._syntaxes[0], self._numbered)
        self._edits = list(create_text_edits(self._text))
        for syntax in self._syntaxes:
            if _has_unprotected_directive(self._text, syntax):
                self._edits = [
                    replace(
                        edit, passages=[_tag_directives(item, syntax) for item in edit.passages]
                    )
                    for edit in self._edits
                ]
        self.passages = list_passages(self._edits)
        if self.passages == [[self._text]] and "\n" not in self._text:
            self._edits = None  # The usual case: the passage is the whole message.

    def render_target(self, translations: list[Passage]) -> Passage | None:
        """Build the translated message, or return None if its directives differ."""
        if self._edits is None:
            target = serialize_passage(translations[0])
        else:
            target = apply_edits(self._text, self._edits, translations)
        if target == self._text:
            return [self._source]
        # A small model trained on a translation memory can emit a memorized placeholder.
        if set(_COMMON_PLACEHOLDER.findall(target)) - set(_COMMON_PLACEHOLDER.findall(self._text)):
            return None
        for syntax in self._syntaxes:
            expected = Counter(syntax.find_directives(self._text))
            target = _escape_special_characters(target, expected.copy(), syntax)
            if Counter(syntax.find_directives(target)) != expected:
                return None
        if self._numbered and self._syntaxes[0].find_directives(target) == list(self._numbered):
            target = _replace_directives(target, self._syntaxes[0], self._numbered.values())
        return [add_accelerator(target, self._accelerator) if self._accelerator else target]


def _number_directives(text: str, syntax: _Syntax) -> dict[str, str]:
    """Map `%1$s` to `%s` and so on, if `text` has several directives and all are unnumbered.

    A translation can then reorder them without swapping their values.
    """
    directives = syntax.find_directives(text)
    if len(directives) < 2 or not all(map(_UNNUMBERED_DIRECTIVE.fullmatch, directives)):
        return {}
    return {
        (f"%{index + 1}$" if syntax is _PRINTF else f"{{{index}") + directive[1:]: directive
        for index, directive in enumerate(directives)
    }


def _replace_directives(text: str, syntax: _Syntax, replacements: Iterable[str]) -> str:
    remaining = iter(replacements)
    return syntax.directive.sub(
        lambda match: match[0] if syntax.is_escape(match[0]) else next(remaining), text
    )


def _has_unprotected_directive(text: str, syntax: _Syntax) -> bool:
    """Check for a directive that is not a protected span, such as `% d` or `%<PRIu64>`."""
    masked = mask_spans(text, find_spans(text))
    return any(
        masked[match.start() : match.end()].strip("\0")
        for match in syntax.directive.finditer(text)
        if not syntax.is_escape(match[0])
    )


def _tag_directives(passage: Passage, syntax: _Syntax) -> Passage:
    parts: Passage = []
    for part in passage:
        if isinstance(part, InlineTag):
            parts.append(part)
            continue
        for index, text in enumerate(syntax.directive.split(part)):
            is_directive = index % 2 and not syntax.is_escape(text)
            parts.append(InlineTag(text, "word", is_fixed=True) if is_directive else text)
    return join_strings(parts)


def _escape_special_characters(text: str, remaining: Counter[str], syntax: _Syntax) -> str:
    """Double each special character that is not in a `remaining` directive, as in `50 % der`."""
    parts, offset = [], 0
    while offset < len(text):
        match = syntax.directive.match(text, offset)
        if match and (remaining[match[0]] > 0 or syntax.is_escape(match[0])):
            remaining[match[0]] -= 1
            parts.append(match[0])
            offset = match.end()
        else:
            parts.append(text[offset] * (2 if text[offset] in syntax.special_characters else 1))
            offset += 1
    return "".join(parts)
