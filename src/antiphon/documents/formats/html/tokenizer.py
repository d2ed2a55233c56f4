"""An HTML tokenizer that records each token's offsets and whether it is translatable."""

import re
import sys
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Literal

from antiphon.documents.formats.language_labels import is_other_language
from antiphon.documents.packed_list import PackedList

TokenKind = Literal["start", "end", "single", "text", "other"]


def _split_names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_VOID = _split_names("area base br col embed hr img input link meta param source track wbr")
# All other elements, including custom ones, are inline.
_BLOCKS = _split_names(
    "address article aside base blockquote body button caption center col colgroup datalist dd "
    "details dialog dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 h3 "
    "h4 h5 h6 head header hgroup hr html legend li link main menu meta nav noframes noscript ol "
    "optgroup option p pre search section select summary table tbody td template tfoot th thead "
    "title tr ul"
)
_NOT_PROSE = _split_names("code kbd math pre rp rt samp script style svg textarea tt var xmp")
_CELLS = _split_names("td th")
# Elements with an optional end tag, and the start tags that close them implicitly.
_CLOSED_BY = {
    "p": _BLOCKS
    - _split_names("button datalist link meta noscript optgroup option select template"),
    "li": _split_names("li"),
    "option": _split_names("option optgroup"),
    "tr": _split_names("tr tbody tfoot"),
    **dict.fromkeys(("dd", "dt"), _split_names("dd dt")),
    **dict.fromkeys(("rp", "rt"), _split_names("rp rt")),
    **dict.fromkeys(_CELLS, _CELLS | _split_names("tr tbody tfoot")),
}


@dataclass
class Token:
    kind: TokenKind
    name: str  # For a text token, the unescaped text.
    is_prose: bool
    is_block: bool
    start: int
    end: int = 0
    attributes: dict[str, str] = field(default_factory=dict)
    has_prose_attributes: bool = False


def tokenize_html(text: str, source_language: str) -> tuple[Sequence[Token], int | None]:
    """Return the tokens, and the offset of an unterminated tag, comment or script, if any."""
    parser = _Tokenizer(text, source_language)
    parser.feed(text)
    end = len(text) - len(parser.rawdata)
    # On unterminated markup, `close` would rescan from each `<`, in quadratic time.
    is_unterminated = bool(parser.cdata_elem or re.match(r"<[A-Za-z/!?]", parser.rawdata))
    if not is_unterminated:
        parser.close()
        end = len(text)
    if parser.last_token:
        parser.last_token.end = end
    return parser.tokens, end if is_unterminated else None


def _is_prose(name: str, attributes: dict[str, str], is_parent_prose: bool, language: str) -> bool:
    translate = attributes.get("translate", "inherit").lower()
    if translate == "no" or "notranslate" in attributes.get("class", "").split():
        return False
    if translate in ("yes", "") and name not in ("script", "style"):
        return True
    # Templates put lang="en" on pages in any language, so only an inline `lang` is trusted.
    is_foreign = name not in _BLOCKS and is_other_language(attributes.get("lang"), language)
    return is_parent_prose and name not in _NOT_PROSE and not is_foreign


class _Tokenizer(HTMLParser):
    def __init__(self, text: str, language: str) -> None:
        super().__init__()
        self.tokens = PackedList[Token]()
        self.last_token: Token | None = None
        self._language = language
        self._line_starts = array("q", (match.end() for match in re.finditer("^", text, re.M)))
        self._stack: list[tuple[str, bool]] = [("", True)]  # (name, is_prose)
        self._open_counts: Counter[str] = Counter()
        # The depth of an open inline element that is preserved whole, such as <svg>; else 0.
        self._opaque_depth = 0

    def _add_token(self, kind: TokenKind, name: str) -> Token:
        line, column = self.getpos()
        is_block = kind != "text" and (name in _BLOCKS or name == "?xml") and not self._opaque_depth
        start = self._line_starts[line - 1] + column
        if self.last_token:
            self.last_token.end = start
        self.last_token = Token(kind, name, self._stack[-1][1], is_block, start)
        self.tokens.append(self.last_token)
        return self.last_token

    def _close_element(self) -> None:
        if len(self._stack) == self._opaque_depth:
            self._opaque_depth = 0
        self._open_counts[self._stack.pop()[0]] -= 1

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while tag in _CLOSED_BY.get(self._stack[-1][0], ()):
            self._close_element()
        if tag in _VOID:
            self.handle_startendtag(tag, attrs)
            return
        attributes = _collect_attributes(attrs)
        is_parent_prose = self._stack[-1][1]
        is_prose = not self._opaque_depth and _is_prose(
            tag, attributes, is_parent_prose, self._language
        )
        self._stack.append((sys.intern(tag), is_prose))
        if is_parent_prose and not is_prose and tag not in _BLOCKS:
            self._opaque_depth = len(self._stack)
        self._open_counts[tag] += 1
        self._set_attributes(self._add_token("start", tag), attributes, is_parent_prose)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        token = self._add_token("single", tag)
        self._set_attributes(token, _collect_attributes(attrs), token.is_prose)

    def _set_attributes(
        self, token: Token, attributes: dict[str, str], is_parent_prose: bool
    ) -> None:
        token.attributes = attributes
        # The attributes of an element such as <textarea> are prose, although its content is not.
        token.has_prose_attributes = bool(attributes) and _is_prose(
            "div" if token.name in _BLOCKS else "span", attributes, is_parent_prose, self._language
        )

    def handle_endtag(self, tag: str) -> None:
        while self._open_counts[tag] and self._stack[-1][0] != tag:
            self._close_element()
        self._add_token("end", tag)
        if self._open_counts[tag]:
            self._close_element()

    def handle_data(self, data: str) -> None:
        self._add_token("text", data)

    def handle_comment(self, data: str) -> None:
        self._add_token("other", "")

    def handle_decl(self, decl: str) -> None:
        self._add_token("other", "")

    def handle_pi(self, data: str) -> None:
        self._add_token("other", "?xml" if data.startswith("xml ") else "")

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        # Browsers parse `<![x` as a comment. Older Python versions fail an assertion.
        return self.parse_bogus_comment(i)


def _collect_attributes(pairs: list[tuple[str, str | None]]) -> dict[str, str]:
    """Build a dict in which the first of duplicate attributes wins, as in browsers."""
    return {name: value or "" for name, value in reversed(pairs)}
