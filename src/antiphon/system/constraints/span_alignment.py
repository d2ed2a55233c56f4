"""Find the words of a translation that correspond to a range of its source.

The translation is scored again without the queried source words, and with only those words. Words
that translate them lose probability in the first case and keep it in the second. This is alignment
by prediction difference (Li et al., 2019), which needs only a model's scores. Without a model,
alignment is estimated from relative positions.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from antiphon.ragged import Indices
from antiphon.search.base_ensemble import BaseEnsemble
from antiphon.search.ensemble_decoder import Scores
from antiphon.system.segments import Range
from antiphon.text.spans import LETTER
from antiphon.text.units import find_unit_spans, units

# A log-probability difference that is small compared with this is noise.
_NOISE_NATS = 0.75
# The cost of a range that is e times longer or shorter than expected, in characters and in units.
_CHARACTER_RATIO_COST, _UNIT_RATIO_COST = 0.25, 0.5
_WORD_START, _WORD_END = re.compile(f"{LETTER}{{0,60}}$"), re.compile(f"{LETTER}*")
_INSIDE_IDENTIFIER = re.compile(r"\w_|_\w", re.ASCII)


class AlignmentQuery(NamedTuple):
    """Which words of `translation` correspond to `source[start:end]`."""

    source: str
    start: int
    end: int
    translation: str

    @property
    def word_range(self) -> Range:
        """The source range, extended to whole words."""
        source, start, end, _ = self
        if re.match(LETTER, source[start:end]):
            start = next(_WORD_START.finditer(source, max(start - 60, 0), start)).start()
        if re.match(LETTER, source[start:end][-1:]):
            end = next(_WORD_END.finditer(source, end)).end()
        return start, end


@dataclass(frozen=True)
class AlignmentScores:
    query: AlignmentQuery
    units: list[Range]  # the translation's words and punctuation marks
    weights: Scores  # [units], from -0.5 to 0.5; positive if aligned to the queried words
    is_estimate: bool = False  # from positions, not from a model

    def find_best_range(self, allowed_ranges: Sequence[Range]) -> Range | None:
        """Return the best run of units inside one of `allowed_ranges`, or None if there is none."""
        starts, ends = np.array(self.units).reshape(-1, 2).T
        allowed = np.zeros((len(starts), len(ends)), np.bool_)
        for low, high in allowed_ranges:
            allowed |= (starts[:, None] >= low) & (ends <= high) & (starts[:, None] < ends)
        if not allowed.any():
            return None
        sums = np.concatenate([[0], self.weights.cumsum()])
        scores = sums[1:] - sums[:-1, None] - self._compute_costs(starts, ends)
        first, last = divmod(int(np.where(allowed, scores, -np.inf).argmax()), len(starts))
        return int(starts[first]), int(ends[last])

    def get_max_weight(self, range_: Range) -> float:
        """Return the largest weight of the units that start in `range_`."""
        is_inside = [range_[0] <= start < range_[1] for start, _ in self.units]
        return float(self.weights[is_inside].max())

    def _compute_costs(self, starts: Indices, ends: Indices) -> Scores:
        """Return [first unit, last unit] costs for differing from the source words' shape."""
        source, text = self.query.source, self.query.translation
        start, end = self.query.word_range
        lengths = (ends - starts[:, None]).clip(min=1)
        counts = (np.arange(len(ends)) - np.arange(len(starts))[:, None] + 1).clip(min=1)
        expected_length = (end - start) * len(text) / len(source)
        source_count = max(len(units(source[start:end])), 1)
        expected_count = source_count * len(units(text)) / len(units(source))
        costs = _CHARACTER_RATIO_COST * np.abs(np.log((lengths + 3) / (expected_length + 3)))
        costs += _UNIT_RATIO_COST * np.abs(np.log(counts / expected_count))
        # A run should start or end with punctuation only if the source range does.
        is_punctuation = np.array([not text[offset].isalnum() for offset in starts], np.float64)
        start_costs = is_punctuation[:, None] * source[start].isalnum()
        return costs + start_costs + is_punctuation * source[end - 1].isalnum()


Alignments = dict[AlignmentQuery, AlignmentScores]


def subtract_ranges(whole: Range, used: Sequence[Range]) -> list[Range]:
    """Return the parts of `whole` outside the `used` ranges. An empty range still divides it."""
    offsets = [whole[0], *(offset for range_ in sorted(used) for offset in range_), whole[1]]
    return list(zip(offsets[::2], offsets[1::2], strict=True))


def align_spans(ensemble: BaseEnsemble | None, queries: Sequence[AlignmentQuery]) -> Alignments:
    """Answer `queries` with one call to a source-to-target `ensemble`, or else by estimate."""
    if ensemble is None or not queries:
        return {query: _estimate_alignment(query) for query in queries}
    variants = {query: _create_source_variants(query) for query in queries}
    unit_ranges = {query.translation: _find_units(query.translation) for query in variants}
    pairs = list(
        dict.fromkeys(
            (source, query.translation) for query, sources in variants.items() for source in sources
        )
    )
    scores = dict(zip(pairs, _score_units(ensemble, pairs, unit_ranges), strict=True))
    alignments = {}
    for query, sources in variants.items():
        whole, without, alone = (scores[source, query.translation] for source in sources)
        inside, outside = (whole - without).clip(min=0), (whole - alone).clip(min=0)
        weights = inside / (inside + outside + _NOISE_NATS) - 0.5
        alignments[query] = AlignmentScores(query, unit_ranges[query.translation], weights)
    return alignments


def _estimate_alignment(query: AlignmentQuery) -> AlignmentScores:
    """Assume monotonic order: weight each unit by its overlap with the query, counted in units."""
    source_starts = [start for start, _ in _find_units(query.source)]
    unit_ranges = _find_units(query.translation)
    scale = len(unit_ranges) / max(1, len(source_starts))
    low, high = (bisect_left(source_starts, offset) * scale for offset in query.word_range)
    indices = np.arange(len(unit_ranges), dtype=np.float64)
    overlaps = (np.minimum(indices + 1, high) - np.maximum(indices, low)).clip(min=0)
    return AlignmentScores(query, unit_ranges, overlaps - 0.5, is_estimate=True)


def _find_units(text: str) -> list[Range]:
    """Return unit ranges, with an identifier such as `max_size` as one, so no tag splits it."""
    ranges: list[Range] = []
    for start, end in find_unit_spans(text):
        continues = ranges and ranges[-1][1] == start and _INSIDE_IDENTIFIER.match(text, start - 1)
        ranges.append((ranges.pop()[0] if continues else start, end))
    return ranges


def _create_source_variants(query: AlignmentQuery) -> tuple[str, str, str]:
    """Return the whole source, the source without the queried words, and those words alone."""
    source, (start, end) = query.source, query.word_range
    return source, " ".join((source[:start] + source[end:]).split()), source[start:end]


def _score_units(
    ensemble: BaseEnsemble, pairs: list[tuple[str, str]], unit_ranges: dict[str, list[Range]]
) -> list[Scores]:
    """Return each pair's [units] log-probabilities, as differences between prefix scores."""
    tokens = {text: _tokenize_units(ensemble, text, ranges) for text, ranges in unit_ranges.items()}
    prefix_lengths = {
        text: sorted(set(bounds.ravel().tolist()) - {0}) for text, (_, bounds) in tokens.items()
    }
    totals = iter(
        ensemble.score_tokens(
            [source for source, text in pairs for _ in prefix_lengths[text]],
            [tokens[text][0][:length] for _, text in pairs for length in prefix_lengths[text]],
        )
    )
    scores = []
    for _, text in pairs:
        ids, bounds = tokens[text]
        sums = np.zeros(len(ids) + 1)
        sums[prefix_lengths[text]] = [next(totals) for _ in prefix_lengths[text]]
        scores.append(sums[bounds[:, 1]] - sums[bounds[:, 0]])
    return scores


def _tokenize_units(
    ensemble: BaseEnsemble, text: str, unit_ranges: list[Range]
) -> tuple[list[int], np.ndarray]:
    """Return the token ids in decoding order, and the [units, 2] slice of them for each unit."""
    tokenizer = ensemble.target_tokenizer
    ids = tokenizer.encode(text)
    # Tokenizers differ in spacing, and byte tokens decode to U+FFFD until a character is complete.
    decoded_lengths = [
        _count_non_spaces(tokenizer.decode(ids[:length]).replace("\ufffd", ""))
        for length in range(len(ids) + 1)
    ]
    bounds = np.zeros((len(unit_ranges), 2), np.int64)
    for row, (start, end) in enumerate(unit_ranges):
        offset = _count_non_spaces(text[:start])
        token_offset = decoded_lengths[bisect_left(decoded_lengths, offset + 1) - 1]
        last = min(bisect_left(decoded_lengths, offset + end - start), len(ids))
        bounds[row] = bisect_left(decoded_lengths, token_offset), last
    if ensemble.config.right_to_left:
        return ids[::-1], len(ids) - bounds[:, ::-1]
    return ids, bounds


def _count_non_spaces(text: str) -> int:
    return sum(map(len, text.split()))
