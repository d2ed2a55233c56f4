"""Glossary entries, and the status values and flags that terminology tools give them."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.review_status import normalize_label

TermStatus = Literal["preferred", "admitted", "forbidden", "unreviewed"]

# In order of precedence, for an entry with several.
_STATUS_PATTERNS: dict[TermStatus, str] = {
    "forbidden": "forbidden|deprecated|superseded|obsolete|outdated|rejected|banned|prohibited"
    "|blocked|avoid|notrecommended|notallowed|donotuse|dontuse|verboten|veraltet|interdit|禁止",
    "unreviewed": "draft|proposed|suggested|pending|candidate|unapproved|fuzzy|(in|needs)review",
    "preferred": "preferred|recommended|standardized|bevorzugt|推奨",
    "admitted": "|admitted|allowed|permitted|accepted|approved|active|valid|validated|verified"
    "|confirmed|reviewed|translated|final|done|ok|new|current|legal|regulated|erlaubt",
}
_DO_NOT_TRANSLATE = re.compile(r"dnt|(do[ _-]?not|don.?t|no)[ _-]?translate|(un|non-?)translatable")
_WHOLE_STRING = re.compile(r"whole-(string|segment)(-only)?")


class TermEntry(NamedTuple):
    source: str
    target: str
    status: TermStatus = "admitted"
    is_whole_string: bool = False


def is_dnt_marker(text: str) -> bool:
    """Return whether `text` means "do not translate"."""
    return _DO_NOT_TRANSLATE.fullmatch(text.casefold()) is not None


def is_whole_string_marker(text: str) -> bool:
    return _WHOLE_STRING.fullmatch(normalize_label(text)) is not None


def find_status(value: str) -> TermStatus | None:
    """Return the status that `value` names, such as `Deprecated` or `deprecatedTerm-admn-sts`."""
    name = re.sub("(term)?(admnsts)?$", "", normalize_label(value).replace("-", ""))
    return next(
        (status for status, pattern in _STATUS_PATTERNS.items() if re.fullmatch(pattern, name)),
        None,
    )


def parse_status(context: ReaderContext, line_number: int, values: Iterable[str]) -> TermStatus:
    """Return the status of an entry with `values`. Raise for an unknown one, which may forbid."""
    statuses = set()
    for value in values:
        if (status := find_status(value)) is None:
            raise context.create_error(
                line_number,
                f"unknown term status {value!r}. Write preferred, admitted, forbidden or draft.",
            )
        statuses.add(status)
    return next((status for status in _STATUS_PATTERNS if status in statuses), "admitted")


def apply_flags(entry: TermEntry, flag_list: str) -> TermEntry:
    """Apply the comma-separated Weblate flags in `flag_list`. Unrelated flags are ignored."""
    flags = {flag.strip().casefold() for flag in flag_list.split(",")}
    if "forbidden" in flags:
        entry = entry._replace(status="forbidden")
    elif "read-only" in flags:  # Weblate's interface calls this "untranslatable".
        entry = entry._replace(target=entry.source)
    return (
        entry._replace(is_whole_string=True) if any(map(is_whole_string_marker, flags)) else entry
    )
