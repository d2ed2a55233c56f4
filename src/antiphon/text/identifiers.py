"""Spans that are recognized by their shape, such as `userName`, and a project's own patterns.

A system copies them all, but only those of `find_required_identifiers` are required of a
translation: a translator may rightly write `Strg+S` for `Ctrl+S`, or reorder a date format.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence

from antiphon.errors import AntiphonError
from antiphon.text.spans import Span, SpanKind

_START, _END = r"(?<![A-Za-z0-9_À-ɏ])", r"(?![A-Za-z0-9_À-ɏ])"
# The letters of a hashtag. Chinese and Japanese text may follow one without a space.
_TAG_LETTER = r"[^\W\u2e80-\ud7ff]"

_DATE_FIELD = r"(?:[yY]{4}|yy|YY|[ML]{1,4}|[dD]{1,4}|Do|E{1,4}|HH?|hh?|mm?|ss?|SSS|zzz)"
_DATE_FORMAT = re.compile(
    rf"{_START}{_DATE_FIELD}(?:(?:[-/.:,] ?| | ?'\w+' ?|T)?{_DATE_FIELD}){{0,12}}"
    rf"(?:(?<=[ms]) (?:[aA]|tt|[zZ]))?{_END}"
)
# What distinguishes a date format from prose such as `mm` or `M.D.`.
_DATE_EVIDENCE = re.compile(
    r"yyyy|YYYY|MMM|EEE|LLLL|dddd|[Hh]:mm|mm:ss|(?:dd|DD|MM|yy|YY)[-/.](?:dd|DD|MM|mm|yy|YY)|/yy"
)
# Words that an editor inserts into a quotation.
_EDITORIAL_WORDS = "sic|a|an|the|he|she|it|they|we|his|her|their|is|are|was|were|and|of|to|in"
_BRACKETED_NAME = rf"\[(?!(?:{_EDITORIAL_WORDS})\])[A-Za-z][\w.-]{{0,40}}\]"
_KEY = r"(?:Ctrl|Control|Alt|Shift|Cmd|Command|Meta|Option|Win|Super|Strg|Fn)"

_IDENTIFIERS = (
    # A function call, snake_case, `__name__` and camelCase.
    rf"{_START}[A-Za-z_][A-Za-z0-9_.]{{0,80}}+\(\)",
    rf"{_START}_{{0,2}}[A-Za-z][A-Za-z0-9]*+(?:_[A-Za-z0-9]++)++_{{0,2}}{_END}",
    rf"{_START}__[A-Za-z][A-Za-z0-9]*+__{_END}",
    rf"{_START}[a-z]{{2,}}+(?:[A-Z][a-z0-9]*+)++{_END}",
    # A hashtag and a mention.
    rf"(?<![A-Za-z0-9_&#@/])[#@](?!\d){_TAG_LETTER}{{2,}}+",
    r"\[\[[\w.-]{1,40}\]\]",
    # A word in brackets outside a sentence is a sound in subtitles: `[laughs] I know.`
    rf"(?<!^)(?<![.!?] ){_BRACKETED_NAME}(?![\[(])",
    rf"{_BRACKETED_NAME}(?=,? [a-z]|'s|[\u3040-\u309f])",
    rf"{_START}(?:{_KEY}\+){{1,4}}(?:[A-Za-z0-9]++|[^\s\w])",
)
# `$2` is an argument if the text has `$1`, and otherwise a price.
_ARGUMENT = re.compile(r"(?<![\w$])\$[1-9](?![.,]?\w| (?:[mb]|tr)illion)")
_ESCAPE = r"""\\(?:['"]|u[0-9A-Fa-f]{4})"""
_EMOJI_CODE = r"(?<![\w:]):[a-z][a-z0-9_+-]*+:(?!\w)"
_PATTERN = re.compile(
    rf"(?P<{SpanKind.EMOJI}>{_EMOJI_CODE})|"
    rf"(?P<{SpanKind.ENTITY}>{_ESCAPE})|(?P<{SpanKind.IDENTIFIER}>{'|'.join(_IDENTIFIERS)})"
)
# A hashtag, a keyboard shortcut, and a label or a name in brackets: `Click [Save]`.
_LOCALIZABLE = re.compile(rf"#|{_KEY}\+|\[[A-Z][a-z]+\]")
_PREFILTER = re.compile(r"[_#@\[\\+$]|\(\)|:[a-z]|[a-z][A-Z]|yy|YY|MM|EEE|LLLL|dd[-/.d]")


def compile_protected_patterns(patterns: Iterable[str]) -> tuple[re.Pattern[str], ...]:
    """Compile a user's regular expressions, or raise `AntiphonError` for an invalid one."""
    compiled = []
    for pattern in patterns:
        try:
            compiled.append(re.compile(pattern))
        except (re.error, OverflowError) as error:
            raise AntiphonError(
                f"The `protect` pattern '{pattern}' is not a valid regular expression: {error}."
            ) from None
    return tuple(compiled)


def find_identifier_spans(text: str) -> list[Span]:
    """Return the identifiers, date formats and backslash escapes of `text`. They may overlap."""
    if not _PREFILTER.search(text):
        return []
    spans = [
        Span(*match.span(), SpanKind(match.lastgroup or "")) for match in _PATTERN.finditer(text)
    ]
    matches = [match for match in _DATE_FORMAT.finditer(text) if _DATE_EVIDENCE.search(match[0])]
    if any(match[0] == "$1" for match in _ARGUMENT.finditer(text)):
        matches += _ARGUMENT.finditer(text)
    return spans + [Span(*match.span(), SpanKind.IDENTIFIER) for match in matches]


def find_required_identifiers(text: str) -> list[Span]:
    """Return the identifiers of `text` that a program looks up, so that they must not change."""
    # Next to quoted speech or a gloss, a word in brackets is an editor's insertion.
    is_annotated = not set(text).isdisjoint('"“”„«「(')
    return [
        span
        for span in find_identifier_spans(text)
        if span.kind == SpanKind.IDENTIFIER
        and not _LOCALIZABLE.match(identifier := text[span.start : span.end])
        and not _DATE_FORMAT.fullmatch(identifier)
        and not (is_annotated and re.fullmatch(r"\[[A-Za-z]+\]", identifier))
    ]


def find_pattern_spans(text: str, patterns: Iterable[re.Pattern[str]]) -> list[Span]:
    """Return the non-empty matches of `patterns` as placeholders. They may overlap."""
    matches = (match for pattern in patterns for match in pattern.finditer(text))
    return [Span(*match.span(), SpanKind.PLACEHOLDER) for match in matches if match[0].strip()]


def merge_spans(spans: Sequence[Span], additions: Sequence[Span]) -> list[Span]:
    """Add `additions` to the sorted `spans`, except those inside one. Overlapping spans merge."""
    starts = [span.start for span in spans]

    def is_covered(span: Span) -> bool:
        index = bisect_right(starts, span.start)
        return bool(index) and span.end <= spans[index - 1].end

    uncovered = [span for span in additions if not is_covered(span)]
    merged: list[Span] = []
    for span in sorted([*spans, *uncovered], key=lambda span: (span.start, -span.end)):
        if not merged or merged[-1].end <= span.start:
            merged.append(span)
        elif merged[-1].end < span.end:
            merged[-1] = Span(merged[-1].start, span.end, SpanKind.PLACEHOLDER)
    return merged
