"""Splitting a passage into sentences and the whitespace and markup between them."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

import regex

from antiphon.documents.line_wrapping import continues_sentence
from antiphon.documents.passages import InlineTag, Passage, get_kind, join_strings
from antiphon.text.sentence_splitting import find_sentence_starts
from antiphon.text.spans import SpanKind, find_spans

# sentencex never splits a quotation. A longer sentence is split again with its quotes removed.
_MAX_QUOTATION_LENGTH = 200
_QUOTES = regex.compile(r"[\p{Pi}\p{Pf}\p{Ps}\p{Pe}\"]")
# The sentence continues after a quotation: "Why?" he asked. 「帰る。」と言った。
_ATTRIBUTION = regex.compile(
    r"(?<=[\p{Pe}\p{Pf}\"'] *)(?:\p{Ll}|と(?!ころ|ても|にかく|もかく)|って)"
)
# The sentence splitter's input for each kind of tag. Other kinds are omitted.
_TAG_MASKS = {"word": "Xxxx", "break": " "}


def split_sentences(passage: Passage, language: str) -> tuple[list[Passage], list[Passage]]:
    """Return the n sentences of `passage` and the n + 1 gaps around them."""
    sentences: list[Passage] = []
    gaps: list[Passage] = [[]]
    for chunk in _split_at_boundaries(passage, language):
        prefix, sentence, suffix = trim_passage(chunk)
        gaps[-1] += prefix
        if sentence:
            sentences.append(sentence)
            gaps.append(suffix)
    return sentences, gaps


def _split_at_boundaries(passage: Passage, language: str) -> Iterator[Passage]:
    """Split before each sentence. An end tag stays with the preceding sentence."""
    masked_parts = [
        _mask_text(part) if isinstance(part, str) else _TAG_MASKS.get(part.kind, "")
        for part in passage
    ]
    masked, offsets = "".join(masked_parts), [0, *accumulate(map(len, masked_parts))]
    boundaries = set(_find_boundaries(masked, language))
    line_breaks = [
        offset for part, offset in zip(passage, offsets, strict=False) if get_kind(part) == "break"
    ]
    for previous, start in pairwise([-1, *line_breaks]):
        # Stop at the previous break, so that a blank line always ends the sentence.
        line = masked[max(start - 20, previous + 1) : start]
        if not continues_sentence(line, masked[start + 1 : start + 80]):
            boundaries.add(start + 1)
    pending = sorted(boundaries, reverse=True)
    chunk: Passage = []
    for part, (start, end) in zip(passage, pairwise(offsets), strict=True):
        consumed = 0
        while pending and pending[-1] < end + (start == end and get_kind(part) == "open"):
            boundary = max(pending.pop() - start, 0)
            yield [*chunk, part[consumed:boundary]] if isinstance(part, str) else chunk
            chunk, consumed = [], boundary
        chunk.append(part[consumed:] if isinstance(part, str) else part)
    yield chunk


def _mask_text(text: str) -> str:
    """Replace each protected span with a word or with spaces of the same length."""
    masked, spans = re.sub(r"\s", " ", text), find_spans(text)
    if not spans:
        return masked
    characters = list(masked)
    for start, end, kind in spans:
        ends_element = kind == SpanKind.TAG and "/" in (text[start + 1], text[end - 2])
        is_blank = ends_element or kind in (SpanKind.CONTROL, SpanKind.CLOSING)
        characters[start:end] = " " * (end - start) if is_blank else "X".ljust(end - start, "x")
    return "".join(characters)


def _find_boundaries(text: str, language: str) -> Iterator[int]:
    for start, end in pairwise([0, *find_sentence_starts(text, language), len(text)]):
        unquoted = _QUOTES.sub(" ", text[start:end]) if end - start > _MAX_QUOTATION_LENGTH else ""
        inner_starts = find_sentence_starts(unquoted, language) if unquoted else []
        for boundary in (start, *(start + offset for offset in inner_starts)):
            while boundary > start and regex.match(r"[\p{Ps}\p{Pi}]", text[boundary - 1]):
                boundary -= 1
            if boundary > start + 1 and text[boundary - 2 : boundary] == ' "':
                boundary -= 1
            if not _ATTRIBUTION.match(text, boundary):
                yield boundary


def trim_passage(passage: Passage) -> tuple[Passage, Passage, Passage]:
    """Split off leading and trailing whitespace and tags. Return (prefix, content, suffix)."""
    if len(passage) == 1 and isinstance(text := passage[0], str) and text == text.strip() != "":
        return [], [text], []
    parts: Passage = []
    for part in passage:
        chunks = [part] if isinstance(part, InlineTag) else _split_whitespace(part)
        parts += filter(None, chunks)
    visible_indices = [
        index
        for index, part in enumerate(parts)
        if (part.strip() if isinstance(part, str) else part.kind == "word")
    ]
    if not visible_indices:
        return parts, [], []
    first, last = start, end = visible_indices[0], visible_indices[-1]
    stack = []
    for index, part in enumerate(parts):
        if get_kind(part) == "open":
            stack.append(index)
        elif get_kind(part) == "close" and stack:
            open_index = stack.pop()
            # A pair with one tag inside the content is included whole.
            if first < open_index < last or first < index < last:
                start, end = min(start, open_index), max(end, index)
    return parts[:start], join_strings(parts[start : end + 1]), parts[end + 1 :]


def _split_whitespace(text: str) -> list[str]:
    return list(text.partition(text.strip())) if text.strip() else [text]
