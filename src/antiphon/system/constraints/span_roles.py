"""Classify each span by its role in the sentence."""

import re
import unicodedata
from dataclasses import dataclass, replace
from enum import Enum, auto

from antiphon.text.spans import LETTER, Span, SpanKind, decode_entity, mask_spans

_BLOCK_TAG = re.compile(
    r"</?(?:p|div|[oud]l|li|d[dt]|t[dhr]|table|h[1-6r]|title|option|blockquote|section)[\s/>]", re.I
)
_BREAK_TAG = re.compile(r"<w?br[\s/>]", re.IGNORECASE)
_SENTENCE_ENDS = tuple(".!?:。！？：")
_POINT_KINDS = (SpanKind.CONTROL, SpanKind.EMOJI, SpanKind.OPENING, SpanKind.CLOSING)


class Role(Enum):
    WORD = auto()  # replaced by a placeholder token
    POINT = auto()  # removed, and restored between two words
    START_TAG = auto()
    END_TAG = auto()
    SPELLING = auto()  # an entity inside a word, replaced by its character


@dataclass(frozen=True, slots=True)
class RoleSpan:
    start: int
    end: int
    kind: SpanKind | None  # None for a glossary term
    role: Role
    text: str  # what the translation must contain


def is_block_tag(text: str) -> bool:
    """Return whether `text` is a block-level HTML tag, which no sentence crosses."""
    return bool(_BLOCK_TAG.match(text))


def assign_roles(
    text: str, spans: list[Span], pair_roles: dict[Span, Role | None]
) -> list[RoleSpan]:
    """Classify `spans` and merge adjacent ones. `pair_roles` has the roles of paired spans."""
    masked = mask_spans(text, spans)
    body_start = next((index for index, character in enumerate(masked) if character.isalnum()), 0)
    body = masked.rstrip("\0 ")
    body_end = len(body) if body.endswith(_SENTENCE_ENDS) else len(text)
    results: list[RoleSpan] = []
    for span in spans:
        role = pair_roles.get(span) or _classify_span(text, span)
        current = RoleSpan(*span, role, text[span.start : span.end])
        if role is Role.WORD:
            is_leading, is_trailing = span.end <= body_start, span.start >= body_end
            current = _detach_peripheral_span(text, current, is_leading, is_trailing)
        if results and _should_merge(results[-1], current, text[results[-1].end : current.start]):
            previous = results.pop()
            kind = SpanKind.ADDRESS if current.kind == SpanKind.ADDRESS else previous.kind
            merged_text = text[previous.start : current.end]
            current = replace(current, start=previous.start, kind=kind, text=merged_text)
        results.append(current)
    return results


def _classify_span(text: str, span: Span) -> Role:
    content = text[span.start : span.end]
    before, after = text[max(span.start - 1, 0) : span.start], text[span.end : span.end + 1]
    touches_letter = [bool(re.match(LETTER, neighbor)) for neighbor in (before, after)]
    if span.kind == SpanKind.ENTITY:
        character = decode_entity(content)[:1] or "\0"  # `&#1;` decodes to an empty string
        if character.isalpha() or (character in "'’" and all(touches_letter)) or content == "\\'":
            return Role.SPELLING
        is_symbol = unicodedata.category(character)[0] in "SN" and character not in "©®™"
        is_point = not (is_symbol or (character == "&" and not all(touches_letter)))
    elif span.kind == SpanKind.TAG:
        is_separator = is_block_tag(content) or bool(_BREAK_TAG.match(content))
        is_point = any(touches_letter) or content[1] == "/" or is_separator
    elif span.kind == SpanKind.FOREIGN:
        is_point = any(touches_letter) and not any(map(str.isalnum, content))
    else:
        is_point = span.kind in _POINT_KINDS
    return Role.POINT if is_point else Role.WORD


def _detach_peripheral_span(
    text: str, span: RoleSpan, is_leading: bool, is_trailing: bool
) -> RoleSpan:
    """Make a point of a label or icon before the sentence, or of a link after it."""
    if is_leading and text.startswith(": ", span.end) and not text[: span.start].strip():
        return replace(span, end=span.end + 1, role=Role.POINT, text=f"{span.text}:")
    is_icon = is_leading and span.kind == SpanKind.TAG and text[span.end :].lstrip()[:1].isupper()
    return replace(span, role=Role.POINT) if is_icon or is_trailing else span


def _should_merge(first: RoleSpan, second: RoleSpan, separator: str) -> bool:
    """Return whether two spans move as a unit, as in `%H:%M` or a sequence of emoji."""
    if first.role is not second.role:
        return False
    if first.role is Role.POINT:
        return not separator.strip()
    is_name = first.kind == second.kind == SpanKind.FOREIGN and separator == " "
    is_compound = bool(re.fullmatch(r"[!-/:-@_]{0,3}", separator))
    return first.role is Role.WORD and (is_name or is_compound)
