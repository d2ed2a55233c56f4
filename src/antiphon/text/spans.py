"""The grammar of protected spans, which a translation preserves byte for byte, and their checks."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple


class SpanKind(StrEnum):
    CODE = "code"
    ADDRESS = "address"
    TAG = "tag"
    PLACEHOLDER = "placeholder"
    ENTITY = "entity"
    EMOJI = "emoji"
    CONTROL = "control"  # comments, template statements and escapes such as `\n`
    OPENING = "opening"  # the left delimiter of Markdown or reST emphasis, or of a Markdown link
    CLOSING = "closing"
    # `find_spans` returns none of these.
    FOREIGN = "foreign"  # text outside a model's vocabulary
    IDENTIFIER = "identifier"  # a name or a formula that is recognized by its shape
    VALUE = "value"  # a number or a foreign word that a translation lost


class Span(NamedTuple):
    start: int
    end: int
    kind: SpanKind


# Models have a token for a single capital, treat it as a name and copy it. None of these is a word.
PLACEHOLDER_LETTERS = "XYZQWJKHGFBPTRMN"
# A letter or digit of a script that puts spaces between its words.
LETTER = r"[^\W_\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\uffef\U00020000-\U0003ffff]"

# A fast prefilter: every span matches this, and most sentences do not. The ranges cover all emoji.
# It starts with one character class, which `re` scans for several times faster than alternatives.
_PREFILTER = re.compile(
    r"[-:./%{<`&@$*|\[\\©®†‡\u203c\u2049\u20e3\u2122-\u2b55\u3030\u303d\u3297\u3299"
    r"\U0001f000-\U0001ffff]"
    r"(?:(?<![-:./])|(?<=:)[:/a-z]|(?<=\.)[a-z]{2}|(?<=-)-[a-z]|(?<=/)[a-z.])"
)

_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_PRINTF = r"%(?:\d+\$|\([\w.-]+\)|<\w+>)?[-+#0]*+(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLzjtq])?"
_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー"
_IN_URL = rf"[[!#-&*-;=?-Z\\^_a-z~\p{{L}}\p{{M}}]--[{_CJK}]]"
# Chinese and Japanese text follows a URL without a space, so it matches only in a path's leaf.
_LEAF = rf"(?<=\w/\w{{1,40}}/|[=#])(?!\p{{Hiragana}})[{_CJK}]++"
_URL_REST = rf"(?:{_IN_URL}|\({_IN_URL}*+\)|\[{_IN_URL}*+\]|'(?=\w\w)|{_LEAF})*(?<![.,;:!?*])"
_DOMAINS = "com|org|net|edu|gov|info|io|dev|co\\.uk|co\\.jp"
_SUFFIXES = "cfg|conf|css|csv|exe|html|ini|jpg|js|json|log|md|pdf|png|py|toml|txt|xml|yaml|yml|zip"
_NAME = r"[A-Za-z0-9_.-]*[A-Za-z0-9]"
_ATTRIBUTES = r"""(?:\s(?:[^<>"']|"[^"]{0,9999}+"|'[^']{0,9999}+')*+)?"""
_NO_LATIN_BEFORE = r"(?<![A-Za-z0-9])"
# Words without attributes: `x<y here, but z>0`, `<Please read this first>`, `<<…>>`.
_BRACKETED_PROSE = (
    r"<(?=[^<>=/]*+>)(?:[^>]*[,;!?] |(?:(?<=<<)|(?=[A-Z][a-z ]))(?:[^ >]++ ){3}[^ >])"
)

_GLOB = r"\*\.(?:\*|[a-z0-9]++(?:\.[a-z0-9]++)*+|[A-Z0-9]{2,4}+)(?![A-Za-z0-9*])"
# A numbered or lettered reference that is not the text of a Markdown link.
_CITATION = r"\[(?:\d{1,3}(?:[,–-] ?\d{1,3})*+|[a-z]|(?:note|nb|n) \d{1,3}|citation needed)\](?!\()"

_PATTERNS = {
    SpanKind.CONTROL: [
        r"<!--.{0,9999}?-->|<!\[CDATA\[.{0,9999}?\]\]>|<[!?][A-Za-z][^<>]*+>",
        r"\{%[^{}]*%\}|\{\{[#/^][^{}]*+\}\}|\{\\[^{}]*+\}",
        r"\[(?:\#[\w-]*|\d+|\*)\]_|\[\^[\w-]+\]|(?<!:)::$",  # footnotes, and reST's literal block
        r"(?:\\[nrt])++",
        rf"(?<!\s)(?:{_CITATION}|[†‡]++)",
        rf"\((?:\*|{_GLOB}(?:[ ,;]++{_GLOB})*+)\)",  # the patterns of a file filter
    ],
    SpanKind.CODE: [
        rf"<(?P<element>code|kbd|samp|var|tt|script|style){_ATTRIBUTES}>.{{0,9999}}?</(?P=element)>",
        # Backticks are also typed for apostrophes (don`t) and opening quotes (`a' and `b').
        r"(?:(?::[A-Za-z][\w+.-]{0,40}+){1,3}:)?(?<!`)(?!(?<=\p{Latin})`\p{Latin})(?P<ticks>`++)"
        r".{1,2000}?(?<!`)(?P=ticks)(?!`|(?<=\s`+)\p{Latin})_{0,2}(?:\\ )?",
        rf"{_NO_LATIN_BEFORE}[A-Z]:\\{_URL_REST}",
        r"(?<![\w|])\|[A-Za-z][\w-]*+\|(?![\w|])",
        rf"(?<![A-Za-z0-9*]){_GLOB}(?:[,;] ?{_GLOB})*+",
        rf"{_NO_LATIN_BEFORE}[A-Za-z_][A-Za-z0-9_]*+\[0\]",
        _CITATION,
        # A command-line option, a path and a file name.
        r"(?<![A-Za-z0-9.,!?-])(?:-[A-Za-z0-9?], )?--[a-z][a-z0-9]++(?:-[a-z0-9]++)*+(?!--)"
        r"(?:=[A-Za-z0-9_]++)?",
        rf"(?<![\w/<.:~-])(?:~|\.\.?|/(?=[a-z]){_NAME})(?:/{_NAME})++",
        rf"(?<![A-Za-z0-9_./@-])(?!www\.){_NAME}\.(?:{_SUFFIXES})(?![A-Za-z0-9_@/-]|\.\w)",
    ],
    SpanKind.ADDRESS: [
        r"<(?:[a-z]+://|mailto:|[\w.+-]++@)[^\s<>]++>",
        rf"{_NO_LATIN_BEFORE}(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|www\.|mailto:)(?=\S){_URL_REST}",
        rf"(?<![A-Za-z0-9_.+-])[[\w.+-]--[{_CJK}]]{{1,64}}+@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++",
        rf"(?<![A-Za-z0-9.-])(?:[A-Za-z0-9-]++\.){{1,5}}(?:{_DOMAINS})(?![A-Za-z0-9])"
        rf"(?:/{_URL_REST})?",
    ],
    SpanKind.TAG: [rf"(?!{_BRACKETED_PROSE})</?(?:[A-Za-z][\w:.-]*+{_ATTRIBUTES}|\d{{1,3}})/?>"],
    SpanKind.PLACEHOLDER: [
        rf"[$#%]?{_BRACES}",
        r"%%|%[A-Z][A-Z0-9_]++%|%L\d{1,2}(?!\d)|%\#@\w+@|<%[^<>]*%>",
        # A percent sign between a number and a word is prose, as in `10%off`.
        rf"(?:(?<!\d)|(?!%[-A-Za-z][A-Za-z])){_PRINTF}[A-Za-z@]",
        r"(?<!\d)%\d{1,2}(?!\d)",
        # The nested messages of i18next and Vue, and the parameters of Laravel and Rails.
        rf"\$t\((?:[^()]|\([^()]*+\)){{1,200}}+\)|@(?:\.[a-z]++)?:(?:{_NAME}|\({_NAME}\))",
        rf"(?<![[\w:)\]}}>%*]--[{_CJK}]]):[a-z][a-z_]*[a-z](?![A-Za-z0-9_])",
        rf"{_NO_LATIN_BEFORE}\$(?:[A-Za-z_][A-Za-z0-9_]*+\$?|\(\w++\))",
    ],
    SpanKind.ENTITY: [r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|\#\d{1,7}|\#[xX][0-9A-Fa-f]{1,6});"],
    SpanKind.EMOJI: [
        r"(?=[\p{Extended_Pictographic}\p{Emoji_Presentation}]|[0-9#*]\ufe0f?\u20e3)\X"
    ],
}
# Emphasis and links can contain other spans, so they are matched with those spans masked.
_DELIMITER_PAIRS = (
    r"(?<![*\\A-Za-z0-9])(\*{1,3})(?=[^\s*]).{1,2000}?(?<![\s*\\])(\1)(?![*A-Za-z0-9])",
    r"(!?\[)[^\[\]]{1,2000}+(\]\((?:[^\s()]|\([^\s()]*+\))*+(?: \"[^\"]*+\")?\))",
)

# printf directives and `str.format` fields that consume the next argument. Swapping two of them
# swaps their values or crashes the program. `%%`, `%1$s`, `%PATH%` and `{name}` are not positional.
_POSITIONAL = re.compile(r"%(?:[-+#0-9.*]*[A-Za-z@]{1,3}|#@\w+@)|\{(?:[:!][^{}]*)?\}")
# Excludes Qt's `%1` and a shell's `%PATH%`, in whose strings a percent sign needs no escape.
_PRINTF_DIRECTIVE = re.compile(r"%%|%(?!L\d).*[A-Za-z@]")
_TAG_NAME = re.compile(r"<(/?)([^\s/>]+)")
_QUOTES = tuple('"“”„«»')

SYNTAX_ESCAPES = {"%": "%%", "&": "&amp;", "<": "&lt;", ">": "&gt;"}


def find_spans(text: str) -> list[Span]:
    """Return the protected spans of `text`, sorted and without overlaps."""
    if not _PREFILTER.search(text):
        return []
    matches = _compile_span_pattern().finditer(text)
    spans = [Span(match.start(), match.end(), SpanKind(match.lastgroup)) for match in matches]
    for pattern in _DELIMITER_PAIRS if "*" in text or "](" in text else ():
        for match in re.finditer(pattern, mask_spans(text, spans)):
            spans.append(Span(*match.span(1), SpanKind.OPENING))
            spans.append(Span(*match.span(2), SpanKind.CLOSING))
        spans = _remove_nested_spans(spans)
    return spans


def find_span_ranges(text: str) -> list[tuple[int, int]]:
    """Return the start and end offsets of each protected span of `text`."""
    return [(span.start, span.end) for span in find_spans(text)]


def split_at_ranges(text: str, ranges: Iterable[Sequence[Any]]) -> list[str]:
    """Split `text` so that the parts at odd indices are the `ranges`. Parts may be empty."""
    offsets = [0, *(offset for range_ in ranges for offset in range_[:2]), len(text)]
    return [text[start:end] for start, end in pairwise(offsets)]


def mask_spans(text: str, spans: Iterable[tuple[int, int, Any]]) -> str:
    """Replace each character of the `spans` with NUL, which keeps all offsets valid."""
    if not spans:
        return text
    characters = list(text)
    for start, end, _ in spans:
        characters[start:end] = "\0" * (end - start)
    return "".join(characters)


def pair_spans(text: str, spans: Iterable[Span]) -> dict[Span, Span]:
    """Map each start tag, left delimiter and left quote entity to the span that ends it.

    If two elements overlap, return no pairs, so that all spans keep their order.
    """
    pairs: dict[Span, Span] = {}
    stack: list[tuple[str, Span]] = []
    open_counts: dict[str, int] = {}  # of the names on the stack
    unclosed_names: set[str] = set()
    for span in spans:
        markup = text[span.start : span.end]
        tag = _TAG_NAME.match(markup) if span.kind == SpanKind.TAG else None
        if span.kind in (SpanKind.OPENING, SpanKind.CLOSING):
            is_end, name = span.kind == SpanKind.CLOSING, markup if markup[0] == "*" else "["
        elif tag and not markup.endswith("/>"):
            is_end, name = bool(tag[1]), tag[2].lower()
        elif span.kind == SpanKind.ENTITY and decode_entity(markup) in _QUOTES:
            is_end, name = bool(open_counts.get('"')), '"'
        else:
            continue
        if not is_end:
            stack.append((name, span))
            open_counts[name] = open_counts.get(name, 0) + 1
        elif open_counts.get(name):
            while (top := stack.pop())[0] != name:
                open_counts[top[0]] -= 1
                unclosed_names.add(top[0])
            open_counts[name] -= 1
            pairs[top[1]] = span
        elif name in unclosed_names:
            return {}
    return pairs


def decode_entity(entity: str) -> str:
    """Return the text of a character reference such as `&amp;`, or of a backslash escape."""
    if not entity.startswith("\\"):
        return html.unescape(entity)
    return chr(int(entity[2:], 16)) if entity[1] == "u" else entity[1]


def is_format_character(text: str) -> bool:
    """Return whether `text` is one invisible character, such as a soft hyphen."""
    return len(text) == 1 and unicodedata.category(text) == "Cf"


def has_words(text: str) -> bool:
    """Return whether `text` contains a letter. Digits and punctuation need no translation."""
    return any(map(str.isalpha, text))


def is_translatable(text: str) -> bool:
    """Return whether `text` contains a letter outside its protected spans."""
    return has_words(mask_spans(text, find_spans(text)))


@lru_cache(maxsize=4096)
def has_positional_placeholder(text: str) -> bool:
    """Return whether `text` contains a placeholder that is filled by position, such as `%s`."""
    return any(map(_POSITIONAL.fullmatch, _list_span_texts(text)))


def find_reserved_characters(source: str) -> set[str]:
    """Return the keys of `SYNTAX_ESCAPES` that are syntax in the format that `source` is in.

    The format is inferred from its placeholders, entities and tags, not from addresses or code.
    """
    characters: set[str] = set()
    for start, end, kind in find_spans(source):
        if kind == SpanKind.PLACEHOLDER and _PRINTF_DIRECTIVE.fullmatch(source, start, end):
            characters.add("%")
        characters.update({SpanKind.ENTITY: "&", SpanKind.TAG: "<>"}.get(kind, ""))
    return characters


def preserves_spans(source: str, translation: str) -> bool:
    """Return whether `translation` is safe to write in place of `source`.

    It must contain each span as often as `source` does, and positional placeholders in order.
    """
    spans = [span for span in _list_span_texts(source) if not _is_spelling(span)]
    if not spans:
        return True
    expected, actual = Counter(spans), Counter(_list_span_texts(translation))
    # Next to different words, a span that is still present may not match the grammar.
    mismatched = (span for span in expected if expected[span] != actual[span])
    if any(translation.count(span) != source.count(span) for span in mismatched):
        return False
    offset = 0
    for placeholder in filter(_POSITIONAL.fullmatch, spans):
        offset = translation.find(placeholder, offset) + 1
        if not offset:
            return False
    return True


def has_same_spans(source: str, translation: str, allowed_text: str = "") -> bool:
    """Return whether `translation` parses to the spans of `source`, in any order.

    Unlike `preserves_spans`, this detects an added span and a span that has merged with a word.
    Spans of `allowed_text` may be added. Entities are ignored, since they may be spelling.
    """
    expected, actual = _count_spans(source), _count_spans(translation)
    return expected <= actual <= expected + _count_spans(allowed_text)


def _is_spelling(span: str) -> bool:
    """Return whether `span` is an entity for part of a word, which is translated with the word."""
    character = decode_entity(span) if span[0] == "&" else ""
    return character.isalpha() or character in ("'", "’") or is_format_character(character)


def _count_spans(text: str) -> Counter[str]:
    spans = find_spans(text)
    return Counter(text[start:end] for start, end, kind in spans if kind != SpanKind.ENTITY)


def _list_span_texts(text: str) -> list[str]:
    return [text[start:end] for start, end, _ in find_spans(text)]


def _remove_nested_spans(spans: list[Span]) -> list[Span]:
    """Sort `spans`, and drop each one that starts inside another."""
    outermost: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not outermost or outermost[-1].end <= span.start:
            outermost.append(span)
    return outermost


@cache
def _compile_span_pattern() -> Any:
    import regex  # needed for Unicode properties; imported late, since plain text never uses it

    groups = (f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in _PATTERNS.items())
    return regex.compile("|".join(groups), regex.VERSION1 | regex.DOTALL)
