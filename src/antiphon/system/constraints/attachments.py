"""Handle superscripts and elements that touch a word, as in `10³`, `H<sub>2</sub>O` or `war¹`."""

import re
from collections.abc import Iterator, Sequence

from antiphon.system.constraints.vocabulary import Vocabulary
from antiphon.text.spans import LETTER, Span, SpanKind, has_words, mask_spans, pair_spans

_MAX_STEM_LENGTH = 40
_MAX_MARK_LENGTH = 200  # including nested tags
# A word, or a number with its separators.
_STEM = rf"(?:{LETTER}|(?<=\d)[.,](?=\d)){{1,{_MAX_STEM_LENGTH}}}"
_STEM_BEFORE, _STEM_AFTER = re.compile(f"{_STEM}$"), re.compile(_STEM)
_LENGTH_UNITS = ("mm", "cm", "dm", "km", "ft", "in", "yd", "mi")
# The content of an element that is an exponent, an index, a footnote mark or an ordinal suffix.
_MARK = re.compile(r"[\W\d]{1,12}|[^\W\d_]{1,2}")
_CLOSING_PUNCTUATION = tuple('.,;!?)"”。')
_BETWEEN_WORDS = re.compile(rf"(?<={LETTER})\0++(?={LETTER})")


def find_attachments(line: str, spans: Sequence[Span], vocabulary: Vocabulary) -> list[Span]:
    """Return a span for each formula, and for each mark on a word that must be translated."""
    masked = mask_spans(line, spans)
    marks = [(*range_, False) for range_ in vocabulary.find_folded_ranges(masked)]
    marks += _find_mark_elements(line, masked, spans)
    # Marks are masked, so that each stem ends at the next mark.
    masked, attachments = mask_spans(masked, marks), []
    for start, end, is_element in marks:
        before, after = _get_stems(masked, start, end)
        if is_element and not _is_attached(line, start, end, (before, after), vocabulary):
            continue
        follows_sentence = not before and line[start - 1 : start] in _CLOSING_PUNCTUATION
        is_formula = before and after and not (_is_prose(before) and _is_prose(after))
        if not is_formula and (_is_prose(before) or _is_prose(after) or follows_sentence):
            attachments.append(Span(start, end, SpanKind.CONTROL))
        else:
            attachments.append(Span(start - len(before), end + len(after), SpanKind.IDENTIFIER))
    return attachments


def find_word_boundaries(
    line: str, spans: Sequence[Span], vocabulary: Vocabulary
) -> Iterator[tuple[int, bool]]:
    """Yield each offset where only paired tags separate two words.

    The second value is true if the words are in adjacent elements that are not one sentence.
    """
    pairs = pair_spans(line, [span for span in spans if span.kind == SpanKind.TAG])
    if not pairs:
        return
    start_tags = {end_tag.start: start_tag for start_tag, end_tag in pairs.items()}
    tag_ends = {end_tag.start: end_tag.end for end_tag in pairs.values()}
    masked = mask_spans(line, [*pairs, *pairs.values()])
    field_start = len(masked) - len(masked.lstrip("\0"))
    for match in _BETWEEN_WORDS.finditer(masked):
        before, after = _get_stems(masked, *match.span())
        offset = element_start = match.start()
        while offset in tag_ends:
            offset, element_start = tag_ends[offset], start_tags[offset].start
        is_between_elements = match.start() < offset < match.end()
        is_numeric = before[-1].isdigit() or after[0].isdigit()
        if is_between_elements if is_numeric else vocabulary.is_word_boundary(before, after):
            is_field = is_between_elements and (element_start < field_start or not after.islower())
            field_start = match.end() if is_field else field_start
            yield offset, is_field


def _find_mark_elements(
    line: str, masked: str, spans: Sequence[Span]
) -> Iterator[tuple[int, int, bool]]:
    pairs = pair_spans(line, [span for span in spans if span.kind == SpanKind.TAG])
    for start_tag, end_tag in pairs.items():
        if end_tag.start - start_tag.end > _MAX_MARK_LENGTH:
            continue
        content = masked[start_tag.end : end_tag.start].replace("\0", "")
        if content.strip() and _MARK.fullmatch(content):
            yield start_tag.start, end_tag.end, True


def _is_attached(
    line: str, start: int, end: int, stems: tuple[str, str], vocabulary: Vocabulary
) -> bool:
    """Return whether the element at `line[start:end]` is a mark, not a word or a part of one."""
    before, after = stems
    content = re.sub("<[^>]*>", "", line[start:end])
    if not has_words(content):
        follows_sentence = line[start - 1 : start] in _CLOSING_PUNCTUATION
        return bool(before) or follows_sentence or (bool(after) and not _is_prose(after))
    if not before or after:
        return False
    return not _is_prose(before) or vocabulary.is_word_boundary(before, content)


def _get_stems(masked: str, start: int, end: int) -> tuple[str, str]:
    before = _STEM_BEFORE.search(masked, max(start - _MAX_STEM_LENGTH, 0), start)
    after = _STEM_AFTER.match(masked, end)
    return before[0] if before else "", after[0] if after else ""


def _is_prose(stem: str) -> bool:
    """Return whether `stem` is a word, not a number, a variable, an acronym or a unit."""
    is_long_enough = len(stem) > 2 or (len(stem) == 2 and stem not in _LENGTH_UNITS)
    return is_long_enough and stem.isalpha() and (len(stem) > 4 or not stem[1:].isupper())
