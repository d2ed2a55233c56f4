"""Finding the JSX tags, expressions and modules of MDX, and hiding them from CommonMark."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from antiphon.documents.formats.markdown.directives import ESM_BLOCK, blank_text
from antiphon.documents.passages import InlineTag

# Noncharacters: the first and the remaining characters of a masked inline element.
_MASK_START, _MASK_REST = "\ufdd0", "\ufdd1"
INLINE_MASK = re.compile(f"({_MASK_START}{_MASK_REST}*+)")
_TOKEN = re.compile(
    r"(?m)\A(?:---|\+\+\+)\r?\n(?s:.*?)\n(?:---|\+\+\+)\r?$"  # Front matter.
    r"|^[ \t>]*+(?:(?:[-*+]|\d++[.)]) ++)?(?P<fence>`{3,}+(?=[^`\n]*+$)|~{3,}+|\$\$(?=\s*?$))"
    r"(?s:.*?)(?:\n[ \t>]*+(?P=fence)[`~]*+[ \t\r]*+$|\Z)"
    r"|\\.|(?P<ticks>`++)(?:[^\n]|\n(?![ \t]*+\n)){1,2000}?(?<!`)(?P=ticks)(?!`)|`++"
    r"|\$(?![\s{])[^$\n]{1,500}+(?<!\s)\$|\{#[\w-]++\}|(?<=\]\()[^()\n]{1,2000}+\)"
    rf"|(?P<module>^(?:import|export) .*+{ESM_BLOCK})"
    r"|(?P<opaque><!--(?s:.*?)(?:-->|\Z)"
    r"|<(?P<name>code|kbd|pre|samp|script|style)\b(?s:.){1,9999}?</(?P=name)>)"
    r"|(?P<start>\{|</?(?:>|[A-Za-z][\w.-]*+(?=[\s/>])))"
)
_EXPRESSION_TOKEN = re.compile(
    r"""/\*(?s:.){0,9999}?\*/|"(?:[^"\\\n]|\\.)*+"|(?<!\w)'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`|[{}]"""
)
_TAG_TOKEN = re.compile(r"""=\s*+(?:"[^"]*+"|'[^']*+')|[{<>]""")
_FLOW_LINE = re.compile(rf"(?m)^[ \t>]*+((?:{_MASK_START}{_MASK_REST}*+[ \t\r]*+)++)$")
_VOID_NAMES = ("img", "input", "hr")


class JsxSyntaxError(ValueError):
    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset


class MaskedMdx(NamedTuple):
    text: str  # Has the length of the source.
    flow_ranges: list[
        tuple[int, int]
    ]  # Of the lines that hold only JSX, which are blank in `text`.


def mask_jsx(text: str) -> MaskedMdx:
    """Replace inline JSX with a match of `INLINE_MASK`, and JSX on its own lines with spaces."""
    parts, offset = [], 0
    for start, end, is_module in _find_jsx(text):
        mask = (
            blank_text(text[start:end]) if is_module else _MASK_START.ljust(end - start, _MASK_REST)
        )
        parts += [text[offset:start], mask]
        offset = end
    masked = "".join([*parts, text[offset:]])
    flow_ranges = [match.span(1) for match in _FLOW_LINE.finditer(masked)]
    masked = _FLOW_LINE.sub(
        lambda match: match[0].removesuffix(match[1]) + blank_text(match[1]), masked
    )
    return MaskedMdx(masked, flow_ranges)


def convert_jsx(raw: str) -> InlineTag:
    """Convert an inline tag, comment or expression to a passage part."""
    tag = re.match(r"<(/?)([\w.-]*+)", raw)
    if raw.startswith(("<!--", "{/*")):
        return InlineTag(raw, "hidden")
    if tag and tag[2] == "br":
        return InlineTag(raw, "break")
    if (
        tag is None
        or (raw.endswith("/>") and raw != "</>")
        or tag[2] in _VOID_NAMES
        or (not tag[1] and raw.endswith(f"</{tag[2]}>"))
    ):
        return InlineTag(raw, "word")
    return InlineTag(raw, "close" if tag[1] else "open", tag[2] if tag[2] == "a" else f"<{tag[2]}")


def _find_jsx(text: str) -> Iterator[tuple[int, int, bool]]:
    """Yield (start, end, whether it is an `import` or `export`) outside code and math."""
    offset = 0
    while match := _TOKEN.search(text, offset):
        start, offset = match.span()
        if match["module"]:
            # A line of a hard-wrapped paragraph can start with the word "import".
            if text[max(start - 3, 0) : start].replace("\r", "").endswith("\n\n") or not text[
                max(start - 4, 0) : start
            ].strip("-\r\n"):
                yield start, offset, True
            else:
                offset = start + 1
        elif match["opaque"]:
            yield start, offset, False
        elif match["start"] == "{":
            offset = _skip_expression(text, start)
            yield start, offset, False
        elif match["start"]:
            offset = _skip_tag(text, start)
            yield start, offset, False


def _skip_expression(text: str, start: int) -> int:
    depth = 0
    for match in _EXPRESSION_TOKEN.finditer(text, start):
        depth += (match[0] == "{") - (match[0] == "}")
        if depth == 0:
            return match.end()
    raise JsxSyntaxError(start, "this { has no matching }. For a literal brace, write \\{.")


def _skip_tag(text: str, start: int) -> int:
    offset = start + 1
    while (match := _TAG_TOKEN.search(text, offset)) and match[0] != "<":
        if match[0] == ">":
            return match.end()
        offset = _skip_expression(text, match.start()) if match[0] == "{" else match.end()
    raise JsxSyntaxError(start, "this tag has no closing >. For a less-than sign, write \\<.")
