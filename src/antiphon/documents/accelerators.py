"""Keyboard accelerators in menu labels, such as `Save &As`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from antiphon.text.spans import find_spans, mask_spans

# Matches menu labels such as `Save _As…` and `E&xit`, but not `R&D`, `No user_name` or `&amp;`.
_LABEL = regex.compile(
    r"(?=[_&]?[A-Z])[^_&\n]{0,40}?(?:(?<!\w)|(?<=\b[A-Z][a-z]*)(?=.[a-z])|(?=&[a-z]))"
    r"([_&])([A-Za-z])[^_&;\n]{0,40}"
)
# A catalog does not name a label's menu, so labels within this distance are assumed to share one.
_MAX_MENU_DISTANCE = 15


class Accelerator(NamedTuple):
    marker: str
    key: str
    offset: int  # Of the marker.

    def remove_from(self, label: str) -> str:
        return label[: self.offset] + label[self.offset + 1 :]


class TranslatedLabel(NamedTuple):
    source_accelerator: Accelerator
    text: str
    is_fixed: bool  # A person chose its accelerator.


def detect_accelerator_markers(sources: Iterable[str]) -> set[str]:
    """Return which of `_` and `&` mark accelerators in a catalog with these messages."""
    matches = (re.match(r"(?:[A-Z][a-z]+ )?([_&])[A-Z][a-z]+\b", source) for source in sources)
    return {match[1] for match in matches if match}


def find_accelerator(source: str, markers: set[str]) -> Accelerator | None:
    """Return the accelerator of `source`, if it is a menu label with one of `markers`."""
    if not any(marker in source for marker in markers):
        return None
    match = _LABEL.fullmatch(_mask_label(source))
    return (
        Accelerator(match[1], match[2], match.start(1)) if match and match[1] in markers else None
    )


def add_accelerator(label: str, accelerator: Accelerator) -> str:
    """Mark the source's key in `label`, or else the first Latin letter, or else append `(&K)`."""
    marker, key, _ = accelerator
    if (offset := next(_list_key_offsets(label, key), None)) is not None:
        return label[:offset] + marker + label[offset:]
    words = label.rstrip(".…:： ")
    return f"{words}({marker}{key.upper()}){label[len(words) :]}"


def resolve_clashes(labels: Sequence[TranslatedLabel]) -> dict[int, str]:
    """Move accelerators so that nearby `labels` have different keys. Return new texts by index.

    Labels with the same source key are in different menus, so they may share a key.
    """
    source_keys = [label.source_accelerator.key.lower() for label in labels]
    current = [_find_marked_key(label) for label in labels]
    keys: dict[int, str] = {}

    def get_clash_distance(index: int, key: str) -> int:
        others = range(index - _MAX_MENU_DISTANCE, index + _MAX_MENU_DISTANCE + 1)
        distances = (
            abs(other - index)
            for other in others
            if keys.get(other) == key.lower() and source_keys[other] != source_keys[index]
        )
        return min(distances, default=_MAX_MENU_DISTANCE + 1)

    # Fixed keys are assigned first, and then those that equal the source's.
    order = sorted(
        (
            not labels[index].is_fixed,
            accelerator.key.lower() != source_keys[index],
            index,
            accelerator,
        )
        for index, accelerator in enumerate(current)
        if accelerator
    )
    new_texts = {}
    for is_movable, _, index, accelerator in order:
        text, offset = accelerator.remove_from(labels[index].text), accelerator.offset
        is_appended = text[offset - 1 : offset + 2 : 2] == "()"
        if is_movable and not is_appended:
            offsets = [offset, *_list_key_offsets(text, source_keys[index])]
            distances = [get_clash_distance(index, text[item]) for item in offsets]
            offset = offsets[distances.index(max(distances))]
        keys[index] = text[offset].lower()
        if offset != accelerator.offset:
            new_texts[index] = text[:offset] + accelerator.marker + text[offset:]
    return new_texts


def _find_marked_key(label: TranslatedLabel) -> Accelerator | None:
    marker = label.source_accelerator.marker
    # A marker inside a word can make it an identifier, which masking would hide.
    matches = re.finditer(rf"{marker}([^\W_])", label.text)
    accelerators = [Accelerator(marker, match[1], match.start()) for match in matches]
    unmasked = (
        item
        for item in accelerators
        if _mask_label(item.remove_from(label.text))[item.offset] != "\0"
    )
    return next(unmasked, None)


def _list_key_offsets(label: str, preferred_key: str) -> Iterator[int]:
    """Yield the offsets of `preferred_key`, then of Latin initials, then of all Latin letters."""
    masked = _mask_label(label)
    for pattern in (f"(?ai){preferred_key}", r"\b[A-Za-z]", "[A-Za-z]"):
        yield from (match.start() for match in re.finditer(pattern, masked))


def _mask_label(label: str) -> str:
    return mask_spans(label, find_spans(label))
