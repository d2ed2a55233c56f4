"""The syntax that site generators add to Markdown, which CommonMark does not recognize."""

import re

_TEMPLATE_TAG = (
    r"\{\{[<%](?:(?![>%]\}\})[^\n]|\n(?!\n)){0,2000}+[>%]\}\}"
    r"|\{%(?:(?!%\})[^\n]|\n(?!\n)){0,2000}+%\}"
)
# Matches at the start of a line of a paragraph, through the end of its last line.
DIRECTIVE = re.compile(
    r"(?::::|!!! |\?\?\?\+? |///|-*8<-+|<<< |\[\[?(?i:_?toc_?)\]|\*\[[^\]\n]++\]:|@import ).*"
    rf"|(?:(?:{_TEMPLATE_TAG}|\{{[:!][^\n{{}}]*+\}}|\{{\{{[^\n{{}}]*+\}}\}})[ \t\r]*+)"
    r"{1,20}+(?![^\n])"
)

_NOT_FENCE = r"(?![ \t>]*+(?:```|~~~))"
ESM_BLOCK = rf"(?:\n{_NOT_FENCE}[ \t]*+\S.*+)*+"  # The lines after the first, up to a blank one.
_CODE_NAMES = "highlight|code|codeblock|mermaid|math|katex|comment"
# Regions that hold code or paths.
_OPAQUE_REGION = re.compile(
    r"(?m)^(?:import\s++(?:['\"]|(?:\w++,\s*+)?(?:\{[\w\s,$]*+\}|\*\s++as\s++\w++|\w++)\s++from\s++['\"])"
    rf"|export\s++(?:default\s++[\w{{(]|(?:const|let|var)\s++\w++\s*+=|function\s++\w++\(|\{{)).*+{ESM_BLOCK}"
    rf"|^[ \t]*+\{{(?:\{{[<%]|%-?)\s*+({_CODE_NAMES})\b.*+(?:\n{_NOT_FENCE}.*+){{0,500}}?"
    r"\n[ \t]*+\{(?:\{[<%]\s*+/|%-?\s*+end)\s*+\1\b.*+"
    rf"|^[ \t]*+-*8<-+[ \t\r]*+(?:\n{_NOT_FENCE}.*+){{1,100}}?\n[ \t]*+-*8<-+[ \t\r]*+$"
)
# The first line of an admonition or tab, whose content is indented by four spaces.
_CONTAINER_START = re.compile(
    r"(?m)^([ \t>]*+)((?:!!!|\?\?\?\+?) ++\w[^\r\n]*+|===[+!]{0,2} ++\"[^\r\n]*+)"
)
_DEFINITION_MARKER = re.compile(r"(?m)^([ \t>]*+):(?=[ \t]++\S)")
_ADMONITION_TYPES = "note|tip|info|important|warning|caution|danger|details"
_TITLE = re.compile(
    r"(?m)^[ \t>]*+(?:(?:!!!|\?\?\?\+?|===[+!]{0,2}) [\w -]*+\"(.+)\"[ \t\r]*+$"
    rf"|:::++ ?(?:{_ADMONITION_TYPES})(?:\[(.+)\]| ++([^\s{{].*+))|/// ?\w++ *+\| *+(.++))"
)
_TEXT_PARAMETER = re.compile(
    r"(?<![\w-])(?:title|label|alt|caption|description|placeholder|aria-label)="
    r"(?:\"([^\"\n\\]++)\"|'([^'\n\\]++)')"
)


def mask_directives(text: str) -> str:
    """Return text of the same length in which CommonMark finds the prose of each container."""
    text = _OPAQUE_REGION.sub(lambda match: blank_text(match[0]), text)
    # A list item that holds an empty heading has the same indentation rules.
    text = _CONTAINER_START.sub(lambda match: match[1] + "-   #".ljust(len(match[2])), text)
    return _DEFINITION_MARKER.sub(r"\1-", text)


def blank_text(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def find_title_ranges(text: str) -> list[tuple[int, int]]:
    """Return the ranges of admonition and tab titles, and of text parameters of shortcodes."""
    ranges = [match.span(match.lastindex or 0) for match in _TITLE.finditer(text)]
    for match in re.finditer(rf"(?m)^[ \t]*+(?:{_TEMPLATE_TAG})[ \t\r]*+$", text):
        ranges += find_parameter_ranges(text, *match.span())
    return ranges


def find_parameter_ranges(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Return the ranges of values such as `title="…"` in the shortcode or JSX tag at `start`."""
    return [
        match.span(match.lastindex or 0) for match in _TEXT_PARAMETER.finditer(text, start, end)
    ]
