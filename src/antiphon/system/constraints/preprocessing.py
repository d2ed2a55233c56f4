"""Split a line into the segments that a generator reads."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from antiphon.system.constraints.attachments import find_attachments, find_word_boundaries
from antiphon.system.constraints.layout import find_separators, find_wrapping_breaks, has_layout
from antiphon.system.constraints.masking import mask_segment
from antiphon.system.constraints.matching import Edit, apply_edits
from antiphon.system.constraints.span_roles import Role, RoleSpan, assign_roles, is_block_tag
from antiphon.system.constraints.terms import (
    MARKUP_KINDS,
    find_label_targets,
    find_terms,
    format_label,
)
from antiphon.system.constraints.vocabulary import Vocabulary
from antiphon.system.segments import Range, Segment, bisect_range
from antiphon.text.character_coverage import is_uppercase
from antiphon.text.glossary import Glossary, TermMatch
from antiphon.text.identifiers import find_identifier_spans, find_pattern_spans, merge_spans
from antiphon.text.lines import replace_rare_line_breaks
from antiphon.text.sentence_splitting import find_sentence_starts
from antiphon.text.spans import (
    Span,
    SpanKind,
    decode_entity,
    find_spans,
    has_words,
    is_format_character,
    mask_spans,
    pair_spans,
)

# A segment with more spans is split, because their placeholder tokens would dominate its words.
_MAX_SPANS = 48


@dataclass(frozen=True)
class Preprocessor:
    vocabulary: Vocabulary
    protected_patterns: Sequence[re.Pattern[str]] = ()

    def split_segments(self, line: str, glossary: Glossary | None) -> list[Segment]:
        """Split and mask `line`. A segment without words in `text` translates to `source`."""
        vocabulary, line = self.vocabulary, replace_rare_line_breaks(line)
        spans = self._find_spans(line)
        if not has_words(mask_spans(line, spans) if spans else line):
            return [Segment("", line)]
        if edits := self._find_respellings(line, spans):
            line = apply_edits(line, edits)
            spans = self._find_spans(line)
        if (
            not spans
            and vocabulary.can_read(line)
            and not has_layout(line)
            and not is_uppercase(line)
            and not vocabulary.find_uppercase_ranges(line)
            and not (glossary and any(find_terms(line, [], glossary, vocabulary)))
            and vocabulary.fits_source_length(line)
            and not find_sentence_starts(line, vocabulary.source_language)
        ):
            return [Segment(line, line)]
        boundaries = find_word_boundaries(line, spans, vocabulary)
        if edits := [(offset, offset, " ") for offset, is_field in boundaries if not is_field]:
            line = apply_edits(line, edits)
            spans = self._find_spans(line)
        return _LineSplitter(vocabulary, line, spans, glossary).split_segments()

    def _find_spans(self, line: str) -> list[Span]:
        additions = find_identifier_spans(line) + find_pattern_spans(line, self.protected_patterns)
        additions += [Span(*range_, SpanKind.CONTROL) for range_ in find_wrapping_breaks(line)]
        return merge_spans(find_spans(line), additions) if additions else find_spans(line)

    def _find_respellings(self, line: str, spans: list[Span]) -> list[Edit]:
        """Return the edits that give the clean spelling of `line`, outside the copied spans."""
        edits = self.vocabulary.find_respellings(mask_spans(line, spans) if spans else line)
        entities = [
            (start, end, decode_entity(line[start:end]))
            for start, end, kind in spans
            if kind == SpanKind.ENTITY
        ]
        letters = [edit for edit in entities if edit[2].isalpha()]
        invisible = [edit for edit in entities if is_format_character(edit[2])]
        if not all(self.vocabulary.can_read(letter) for _, _, letter in letters):
            # The model would drop such a letter. Decoding it lets the whole word be copied.
            return edits + letters + invisible
        return edits + [
            (start, end, "")
            for start, end, _ in invisible
            if line[start - 1 : start].isalpha() and line[end : end + 1].isalpha()
        ]


class _LineSplitter:
    def __init__(
        self, vocabulary: Vocabulary, line: str, spans: list[Span], glossary: Glossary | None
    ) -> None:
        self._vocabulary, self._glossary, self._line = vocabulary, glossary, line
        self._block_offsets = {start for start, end, _ in spans if is_block_tag(line[start:end])}
        self._block_offsets.update(
            offset for offset, _ in find_word_boundaries(line, spans, vocabulary)
        )
        self._spans = self._remove_term_spans(
            merge_spans(spans, find_attachments(line, spans, vocabulary))
        )
        self._terms, self._forbidden_terms = find_terms(line, self._spans, glossary, vocabulary)
        self._pairs = pair_spans(line, self._spans)

    def split_segments(self) -> list[Segment]:
        line = self._line
        # Spans and terms are masked, so that no split falls inside one.
        masked = mask_spans(line, [*self._spans, *self._terms])
        # Models are trained on single sentences, and drop whole sentences from a paragraph.
        boundaries = sorted({*self._find_block_starts(), *self._find_sentence_starts(masked)})
        segments: list[Segment] = []
        separators = [(0, 0), *find_separators(masked), (len(line), len(line))]
        for (_, start), (end, separator_end) in pairwise(separators):
            inner = boundaries[bisect_right(boundaries, start) : bisect_left(boundaries, end)]
            segments += [
                replace(
                    self._create_segment(*part),
                    has_leading_space=part[0] > start and self._has_leading_space(part[0]),
                )
                for sentence in pairwise([start, *inner, end])
                for part in bisect_range(masked, *sentence, self._fits_model)
            ]
            if end < separator_end:
                segments.append(Segment("", line[end:separator_end], has_leading_space=False))
        return segments

    def _remove_term_spans(self, spans: list[Span]) -> list[Span]:
        """Drop the identifiers that are part of a glossary term, which takes precedence."""
        line = self._line
        identifiers = {
            span
            for span in spans
            if span.kind == SpanKind.IDENTIFIER and "<" not in line[span.start : span.end]
        }
        if not (self._glossary and identifiers):
            return spans
        others = [span for span in spans if span not in identifiers]
        masked = mask_spans(line, find_terms(line, others, self._glossary, self._vocabulary)[0])
        return [
            span
            for span in spans
            if span not in identifiers or masked[span.start : span.end].strip("\0")
        ]

    def _find_block_starts(self) -> set[int]:
        return self._block_offsets & {span.start for span in self._spans}

    def _find_sentence_starts(self, masked: str) -> Iterator[int]:
        line = self._line
        # A citation after a period must not hide the end of the sentence.
        edits = [
            (start, end, (" " if _is_trailing_mark(line, start, kind) else "X") * (end - start))
            for start, end, kind in self._spans
        ]
        end_tags = {span.start: span.end for span in self._pairs.values()}
        marks = {start: end for start, end, text in edits if text[0] == " "}
        skipped = end_tags | marks
        for start in find_sentence_starts(
            apply_edits(line, edits), self._vocabulary.source_language
        ):
            if masked[start - 1 : start + 1] != "\0\0":
                while start in skipped:
                    start = skipped[start]
                yield start

    def _fits_model(self, start: int, end: int) -> bool:
        spans = _slice_ranges(self._spans, start, end)
        text = apply_edits(self._line[start:end], [(*span[:2], " X") for span in spans])
        return len(spans) <= _MAX_SPANS and self._vocabulary.fits_source_length(text)

    def _create_segment(self, start: int, end: int) -> Segment:
        vocabulary, source = self._vocabulary, self._line[start:end]
        pair_roles = self._get_pair_roles(start, end)
        spans, normalized = list(pair_roles), vocabulary.normalize_punctuation(source)
        terms, masked = _slice_ranges(self._terms, start, end), mask_spans(source, spans)
        contiguous_terms = [term for term in terms if "\0" not in masked[term.start : term.end]]
        # A term that the generator cannot read or write becomes a placeholder token.
        masked_terms = [
            term
            for term in contiguous_terms
            if not vocabulary.can_read(normalized[term.start : term.end])
            or not vocabulary.can_generate(term.targets[0])
        ]
        prose = mask_spans(normalized, [*spans, *masked_terms])
        spans = sorted(spans + vocabulary.find_unsupported_spans(prose))
        # A label that is one term needs no generator, but two terms or `%d files` have grammar.
        is_label = len(contiguous_terms) == 1 and all(span.kind in MARKUP_KINDS for span in spans)
        label = contiguous_terms if is_label else []
        if not masked_terms[len(label) :] and not has_words(mask_spans(source, [*spans, *label])):
            return Segment(
                "", apply_edits(source, [self._format_label(source, term) for term in label])
            )
        role_spans = assign_roles(source, spans, pair_roles)
        for term in masked_terms:
            role_spans.append(RoleSpan(term.start, term.end, None, Role.WORD, term.targets[0]))
        role_spans.sort(key=lambda span: span.start)
        prose = mask_spans(normalized, spans)
        uppercase_ranges: list[Range] = []
        if uppercase := is_uppercase(prose):
            normalized = vocabulary.normalize_case(prose)
        elif uppercase_ranges := vocabulary.find_uppercase_ranges(mask_spans(prose, terms)):
            recased = vocabulary.normalize_case(prose)
            edits = [(low, high, recased[low:high]) for low, high in uppercase_ranges]
            normalized = apply_edits(prose, edits)
        visible_terms = [term for term in terms if term not in masked_terms]
        segment = mask_segment(source, normalized, role_spans, visible_terms, uppercase_ranges)
        forbidden = _slice_ranges(self._forbidden_terms, start, end)
        forbidden_targets = tuple(target for term in forbidden for target in term.targets)
        label_targets = find_label_targets(source, self._glossary) if terms else ()
        return replace(
            segment,
            is_uppercase=uppercase,
            forbidden_targets=forbidden_targets,
            label_targets=label_targets,
        )

    def _format_label(self, source: str, term: TermMatch) -> Edit:
        assert self._glossary
        surface_form = source[term.start : term.end]
        return term.start, term.end, format_label(surface_form, term.targets[0], self._glossary)

    def _has_leading_space(self, start: int) -> bool:
        """Add a space that the source lacks only after a non-ASCII script, and not at a block."""
        before = self._line[start - 1]
        return before.isspace() or not (before.isascii() or start in self._block_offsets)

    def _get_pair_roles(self, start: int, end: int) -> dict[Span, Role | None]:
        """Map the spans in a range, with offsets relative to `start`, to their roles in a pair."""
        spans = self._spans[bisect_left(self._spans, (start,)) : bisect_left(self._spans, (end,))]
        roles = {}
        for span in spans:
            if (end_tag := self._pairs.get(span)) and end_tag.end <= end:
                roles[span], roles[end_tag] = Role.START_TAG, Role.END_TAG
            elif end_tag:
                roles[span] = Role.POINT
        return {
            Span(span.start - start, span.end - start, span.kind): roles.get(span) for span in spans
        }


def _is_trailing_mark(line: str, start: int, kind: SpanKind) -> bool:
    return kind == SpanKind.CONTROL and start > 0 and not line[start - 1].isspace()


def _slice_ranges[Item: (Span, TermMatch)](items: list[Item], start: int, end: int) -> list[Item]:
    """Return the sorted `items` that start in a range, with offsets relative to `start`."""
    return [
        item._replace(start=item.start - start, end=item.end - start)
        for item in items[bisect_left(items, (start,)) : bisect_left(items, (end,))]
    ]
