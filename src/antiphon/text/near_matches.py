"""Search of a translation memory by edit distance."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import NamedTuple


class NearMatch(NamedTuple):
    source: str
    target: str
    similarity: float  # From 0 to 1: the normalized indel similarity of the case-folded sources.


class NearMatchIndex:
    """Sources in order of length, so that a search compares only those of a feasible length."""

    def __init__(self, targets: Mapping[str, str]) -> None:
        self._targets = targets
        self._sources = sorted(targets, key=lambda source: len(source.casefold()))
        self._folded_sources = [source.casefold() for source in self._sources]

    def find_matches(self, source: str, limit: int, min_similarity: float) -> list[NearMatch]:
        from rapidfuzz import process
        from rapidfuzz.distance import Indel

        query = source.casefold()
        # Strings of lengths m <= n have a similarity of at most 2m / (m + n).
        length_ratio = min_similarity / (2 - min_similarity)
        start = bisect_left(self._folded_sources, len(query) * length_ratio - 1, key=len)
        end = bisect_right(self._folded_sources, len(query) / length_ratio + 1, key=len)
        results = process.extract(
            query,
            self._folded_sources[start:end],
            scorer=Indel.normalized_similarity,
            limit=limit,
            score_cutoff=min_similarity,
        )
        return [
            NearMatch(entry := self._sources[start + index], self._targets[entry], similarity)
            for _, similarity, index in results
        ]
