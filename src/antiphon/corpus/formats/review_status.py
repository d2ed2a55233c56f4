"""Recognition of translations that no person has accepted, which are not corpus data."""

import re
from functools import lru_cache

from lxml.etree import _Element as Element

TRUE_VALUES = {
    "yes",
    "y",
    "x",
    "true",
    "1",
    "ja",
    "wahr",
    "oui",
    "vrai",
    "はい",
    "是",
    "○",
    "✓",
    "✔",
}

_UNREVIEWED_STATE = re.compile(
    r"(x-)?(new|initial|draft|fuzzy|untranslated|unreviewed|(needs|rejected).*"
    r"|not-?(started|translated)|(pre|machine)-?translated|partially-?edited)"
)
_ACCEPTED_STATES = {"final", "signed-off", "reviewed"}
# XLIFF 1.2 qualifiers of text that a tool inserted without an exact match.
_SUGGESTION_QUALIFIERS = {
    "fuzzy-match",
    "id-match",
    "leveraged-mt",
    "mt-suggestion",
    "tm-suggestion",
}
BOOLEAN_LABELS = {"fuzzy", "needs-review", "needs-editing"}
_STATE_LABELS = {"state", "status"}


def normalize_label(label: str) -> str:
    """Lowercase `label` and join its words with hyphens: `Needs review` gives `needs-review`."""
    return "-".join(re.findall(r"[^\W_]+", label.casefold()))


@lru_cache(maxsize=1024)
def is_review_label(label: str) -> bool:
    """Return whether the column or JSON key `label` holds a translation's review status."""
    return normalize_label(label) in BOOLEAN_LABELS | _STATE_LABELS


def is_unreviewed_value(label: str, value: object) -> bool:
    """Return whether `value`, under the review `label`, marks its record as unreviewed."""
    if normalize_label(label) in BOOLEAN_LABELS:
        return str(value).strip().casefold() in TRUE_VALUES
    return _is_unreviewed_state(str(value))


def is_unreviewed_xliff(segment: Element, target: Element, segment_id: str | None) -> bool:
    """Return whether `target` is a draft. `segment_id` is the `mid` of a `<mrk>` inside it."""
    states = [target.get("state"), segment.get("state"), segment.get("{MQXliff}status")]
    qualifier = target.get("state-qualifier", "")
    # Trados stores a confirmation level for each segment, and Phrase stores one for the unit.
    levels = [
        element.get("conf")
        for element in segment.iterfind("{*}seg-defs/{*}seg")
        if segment_id is None or element.get("id") == segment_id
    ]
    if any(map(_is_unreviewed_state, filter(None, [*states, *levels, qualifier]))):
        return True
    if segment.get("{http://www.memsource.com/mxlf/2.0}confirmed") == "0":
        return True
    is_accepted = segment.get("approved") == "yes" or not _ACCEPTED_STATES.isdisjoint(states)
    return qualifier in _SUGGESTION_QUALIFIERS and not is_accepted


def is_unreviewed_tmx(unit: Element, variants: list[Element]) -> bool:
    """Return whether the last author of `unit` is `MT!`, the user ID of machine translation."""
    return any(
        (element.get("changeid") or unit.get("changeid") or element.get("creationid")) == "MT!"
        for element in (unit, *variants)
    )


def _is_unreviewed_state(state: str) -> bool:
    return _UNREVIEWED_STATE.fullmatch(normalize_label(state)) is not None
