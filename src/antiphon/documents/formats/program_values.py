"""Catalog entries whose translation is a setting that a program parses, and not text."""

import re
from collections.abc import Iterable

_KEYS = re.compile(
    r"translator[-_ ]credits|Your (?:names|emails)|(?:default|calendar):[\w:]+"  # GNOME, KDE, GTK
    r"|QT_LAYOUT_DIRECTION|html_lang_attribute|number_format_\w+"  # Qt, WordPress
    r"|(?:SHORT_|YEAR_|MONTH_)?(?:DATE|TIME|DATETIME|MONTH|DAY)_FORMAT|ltr|rtl|LTR|RTL"
    r"|\^\[[\w+-]+\]"  # The pattern for a yes or no answer.
)
# Unicode and Moment.js fields, as in `MMMM d, yyyy`, with at least one that is not a word.
_DATE_FIELD = r"y{2,4}|Y{2,4}|M{2,5}|d{2,4}|D{2,4}|E{3,5}|HH|hh|mm|ss|SSS|zzz"
_DATE_PATTERN = re.compile(
    rf"(?=.*\b(?:{_DATE_FIELD})\b)(?:\b(?:{_DATE_FIELD}|Do|AP|ap|[yMdDEHhmsaAzZ])\b"
    r"|'[^']*+'|\[[^\]]*+\]|[ ,./:-]){2,40}+|yyyy|YYYY|MMMM?"
)
# PHP's single letters, as in `F j, Y`.
_PHP_DATE_PATTERN = re.compile(r"(?:\b[dDjlFmMnYyaAgGhHisT]S?\b[ ,./:@-]*+){2,12}+")
_DATE_HINT = re.compile(r"(?i)\b(?:date|time)")
_INSTRUCTION = re.compile(
    r"(?i)\b(?:do not|don't|never) translate"
    r"(?: this(?: string| message| entry)?| it)?(?: literally| into your own language|[.!]|$)"
)


def is_program_value(source: str, context: str | None = None, notes: Iterable[str] = ()) -> bool:
    """Check for a known key, a date pattern, or a note that forbids translating `source`."""
    hints = " ".join([context or "", *notes]).strip()
    return bool(
        _KEYS.fullmatch(source)
        or (len(source) < 100 and _DATE_PATTERN.fullmatch(source))
        or (_PHP_DATE_PATTERN.fullmatch(source) and (len(source) > 4 or _DATE_HINT.search(hints)))
        or _INSTRUCTION.search(hints)
    )
