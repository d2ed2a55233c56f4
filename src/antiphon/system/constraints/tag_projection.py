"""Project a segment's markup onto the corresponding words of its translation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from antiphon.system.constraints.matching import Edit, match_constraints
from antiphon.system.constraints.span_alignment import (
    AlignmentQuery,
    Alignments,
    AlignmentScores,
    subtract_ranges,
)
from antiphon.system.segments import Range, Segment, TagSpan
from antiphon.text.spans import LETTER, has_words

# The weight of a unit whose alignment is known. It equals the model's maximum for two units.
_ANCHOR_WEIGHT = 1.0
# No pair may cross a point that could start or end an element, such as a tag of another sentence.
_BARRIER = re.compile(r"[<{*\[\]]")
_INITIAL = re.compile(f"(?<!{LETTER}){LETTER}{{2}}")


@dataclass
class TagProjector:
    """Projects tags onto the translation `text`. Pairs keep their nesting, and points their order.

    In the methods, `parent` is the source range that contains some sibling tags, and `bounds` is
    the corresponding range of `text`.
    """

    segment: Segment
    text: str

    def list_queries(self) -> list[AlignmentQuery]:
        """Return the alignments that `create_edits` needs."""
        return list(self._list_queries(self.segment.tags, (0, len(self.segment.text))))

    def create_edits(self, alignments: Alignments) -> list[Edit]:
        """Return the edits that insert all markup into `text`."""
        parent, bounds = (0, len(self.segment.text)), (0, len(self.text))
        return list(self._create_edits(self.segment.tags, parent, bounds, alignments))

    def _list_queries(self, tags: Sequence[TagSpan], parent: Range) -> Iterator[AlignmentQuery]:
        for tag in tags:
            if query := self._create_query(tag, parent):
                yield query
            yield from self._list_queries(tag.children, (tag.start, tag.end))

    def _create_query(self, tag: TagSpan, parent: Range) -> AlignmentQuery | None:
        """Return None for a tag at the boundary of `parent`, where it stays."""
        source = self.segment.text
        before, after = source[parent[0] : tag.start].strip(), source[tag.end : parent[1]].strip()
        if tag.end_tag:
            start = min(tag.start, tag.end - 1)  # rewriting a term can empty a pair inside it
            return AlignmentQuery(source, start, tag.end, self.text) if before or after else None
        if not before or not any(map(str.isalnum, after)):
            return None
        start, end = parent[0], tag.start
        if side := _get_attachment_side(tag):
            start = end - 1 if side < 0 else tag.end + source[tag.end :].index(after)
            end = start + 1
        return AlignmentQuery(source, start, end, self.text)

    def _create_edits(
        self, tags: Sequence[TagSpan], parent: Range, bounds: Range, alignments: Alignments
    ) -> Iterator[Edit]:
        queries = (self._create_query(tag, parent) for tag in tags)
        scores = [self._add_anchors(alignments[query]) if query else None for query in queries]
        ranges = self._project_siblings(tags, scores, parent, bounds)
        for index in sorted(ranges, key=lambda index: (ranges[index], index)):
            tag, (start, end) = tags[index], ranges[index]
            if tag.end_tag:
                if self._is_initial(tag):
                    end = min(end, start + 1)
                yield start, start, self._get_padding(tag, start - 1) + tag.start_tag
                tag_range = tag.start, tag.end
                yield from self._create_edits(tag.children, tag_range, (start, end), alignments)
                yield end, end, tag.end_tag + self._get_padding(tag, end)
            else:
                yield self._create_point_edit(tag, start)

    def _is_initial(self, tag: TagSpan) -> bool:
        """Return whether `tag` encloses only the first letter of a word, as a drop cap does."""
        source = self.segment.text
        is_letter = tag.end - tag.start == 1 and not tag.children
        return is_letter and bool(_INITIAL.match(source, tag.start))

    def _project_siblings(
        self,
        tags: Sequence[TagSpan],
        scores: list[AlignmentScores | None],
        parent: Range,
        bounds: Range,
    ) -> dict[int, Range]:
        """Map each index of `tags` to a range within `bounds`."""
        points: dict[int, int] = {}
        for index, tag in enumerate(tags):
            if not tag.end_tag:
                offset = self._project_point(tag, parent, bounds, scores[index])
                points[index] = max([offset, *points.values()])
        barriers = [index for index in points if _BARRIER.search(tags[index].start_tag)]
        pairs: dict[int, Range] = {}
        # Short pairs go first: they are easier to align, and a long pair could cover their words.
        for index, tag in sorted(enumerate(tags), key=lambda item: item[1].end - item[1].start):
            if tag.end_tag:
                low = max((points[other] for other in barriers if other < index), default=bounds[0])
                high = min(
                    (points[other] for other in barriers if other > index), default=bounds[1]
                )
                used = [
                    (start, end) for start, end in pairs.values() if low <= start <= end <= high
                ]
                if alignment := scores[index]:
                    best = alignment.find_best_range(subtract_ranges((low, high), used))
                    pairs[index] = best or (high, high)
                else:
                    pairs[index] = low, high
        for index, offset in points.items():
            enclosing_ends = (end for start, end in pairs.values() if start < offset < end)
            points[index] = next(enclosing_ends, offset)
        return pairs | {index: (offset, offset) for index, offset in points.items()}

    def _add_anchors(self, alignment: AlignmentScores) -> AlignmentScores:
        """Override the weights of constraints and copied words, whose alignment is known."""
        source, (start, end) = self.segment.text, alignment.query.word_range
        matches, _ = match_constraints(self.segment, self.text)
        anchors = [(range_, start <= constraint.start < end) for constraint, range_ in matches]
        weights = alignment.weights.copy()
        for row, (first, last) in enumerate(alignment.units):
            word = self.text[first:last]
            overlapping = (inside for (low, high), inside in anchors if low < last and first < high)
            is_inside = next(overlapping, None)
            is_name = len(word) > 3 or word.isdigit()
            if is_inside is None and is_name and self.text.count(word) == source.count(word) == 1:
                is_inside = start <= source.index(word) < end
            if is_inside is not None:
                weights[row] = _ANCHOR_WEIGHT if is_inside else -_ANCHOR_WEIGHT
        return replace(alignment, weights=weights)

    def _project_point(
        self, tag: TagSpan, parent: Range, bounds: Range, alignment: AlignmentScores | None
    ) -> int:
        source, (low, high) = self.segment.text, bounds
        if not source[parent[0] : tag.start].strip():
            return low
        if not alignment:  # only punctuation follows, so the point precedes as much of it in `text`
            content = self.text[low:high]
            punctuation_length = len(content) - len(re.sub(r"\W+$", "", content))
            return high - min(punctuation_length, len(source[tag.end : parent[1]].strip()))
        if side := _get_attachment_side(tag):
            return (alignment.find_best_range([bounds]) or bounds)[side < 0]
        ends = np.array([end for _, end in alignment.units])
        expected = _get_punctuation_context(source, tag.start)
        mismatches = [_get_punctuation_context(self.text, end) != expected for end in ends]
        scores = alignment.weights.cumsum() - _ANCHOR_WEIGHT * np.array(mismatches)
        scores[(ends <= low) | (ends > high)] = -np.inf
        return min(max(int(ends[scores.argmax()]), low), high)

    def _create_point_edit(self, tag: TagSpan, offset: int) -> Edit:
        before = self.text[offset - 1 : offset] if offset else ""
        after = self.text[offset : offset + 1]
        if tag.start_tag == "::" and not after:  # reST's literal block marker is also the colon
            return len(self.text.rstrip(".:。：")), offset, tag.start_tag
        markup = tag.start_tag.lstrip(" ") if before == " " else tag.start_tag
        if self.text[offset : offset + 2].rstrip() in tuple(",.;:!?"):
            markup = markup.rstrip(" ")
        consumes_space = after == " " and (tag.replaces_space or markup.endswith(" "))
        return offset, offset + consumes_space, markup

    def _get_padding(self, tag: TagSpan, neighbor_offset: int) -> str:
        """Return a space if Markdown emphasis would touch a letter, as it does in Chinese."""
        neighbor = self.text[neighbor_offset : neighbor_offset + 1] if neighbor_offset >= 0 else ""
        return " " * (has_words(neighbor) and tag.start_tag[0] == "*")


def _get_attachment_side(point: TagSpan) -> int:
    """Return -1 if `point` attaches to the previous word, as ™ does, 1 for the next, or else 0."""
    markup = point.start_tag
    return 0 if point.replaces_space else markup.startswith(" ") - markup.endswith(" ")


def _get_punctuation_context(text: str, offset: int) -> tuple[bool, bool]:
    """Return whether punctuation precedes `offset`, and whether punctuation follows it."""
    return not text[offset - 1].isalnum(), not text[offset:].lstrip()[:1].isalnum()
