"""Find the separators of a line: text that is copied in position, and that no segment crosses."""

import re

from antiphon.system.segments import Range

_BULLET = r"(?:[-+*>#=]{1,6}|[–—•◦‣·▪■□►▶→※]|\[[ xX]\])"
_SEPARATOR = re.compile(
    "|".join(
        [
            rf"^(?:\s*+{_BULLET}(?=\s))++\s*+|^\s++",
            # Each alternative below consumes the whitespace around it.
            rf"(?<!\s)[^\S\t\n]*+[\t\n](?:\s*+{_BULLET}(?=\s))*+\s*+",
            # Fields of a file filter or a plural message, a menu path, and a rule of symbols.
            r"(?<!\s)\s*+(?:\|++|;;|(?<=\s)(?:[>→›](?=\s++[A-Z])|[*=#~_>]{2,}+(?!\S)))\s*+",
            r"(?<!\s)(?:\s++[*#>†‡]++)?\s++$|(?<!\s)\s++[*#>†‡]++$",
            # Spaces that align columns or separate sentences.
            r"(?<=[.!?:]) {2,}+|(?<!\s) {3,}+(?![a-z])",
        ]
    )
)
_PREFILTER = re.compile(r"^\W|[\t\n|>→›*=#~_†‡]|;;|  |\s$")
# A line break after three words and before a lowercase letter wraps a sentence.
_WRAPPING_BREAK = re.compile(r"(?<=[\w,;]) ?\r?\n *+(?=[^\W\d_])")
_MIN_WRAPPED_WORDS = 3


def has_layout(line: str) -> bool:
    """Return whether `line` may have a separator or a line break."""
    return bool(_PREFILTER.search(line) and _SEPARATOR.search(line))


def find_separators(masked: str) -> list[Range]:
    """Return the separators of a line whose spans are `masked` with NUL."""
    return [match.span() for match in _SEPARATOR.finditer(masked)]


def find_wrapping_breaks(line: str) -> list[Range]:
    """Return the line breaks inside a sentence, with the spaces around them."""
    return [
        match.span()
        for match in (_WRAPPING_BREAK.finditer(line) if "\n" in line else ())
        if line[match.end()].islower()
        and len(line[line.rfind("\n", 0, match.start()) + 1 : match.start()].split())
        >= _MIN_WRAPPED_WORDS
    ]
