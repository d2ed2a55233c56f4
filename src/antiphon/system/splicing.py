"""Splices: new candidates that join one candidate's prefix to another's suffix at a shared word.

Candidates differ at several positions, and the best choices are rarely all in one candidate.
A splice needs no search, so a few good ones give much of the gain of a far wider beam.
"""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from antiphon.ragged import compute_offsets
from antiphon.scorers.feature_names import FeatureName
from antiphon.system.candidate_pool import Pool, PooledCandidate
from antiphon.system.constraints.copying import select_faithful_candidates
from antiphon.system.features import FeatureExtractor
from antiphon.system.segments import Segment
from antiphon.text.languages import Languages
from antiphon.text.units import find_unit_spans, split_with_whitespace

# For each segment: the candidates that are recombined, and the splices that are kept.
_MAX_PARENTS, MAX_SPLICES = 20, 5


def add_splices(
    extractor: FeatureExtractor, segments: Sequence[Segment], pools: Sequence[Pool]
) -> list[Pool]:
    """Append to each pool the splices with the highest estimated likelihood under all models."""
    sources = [segment.text for segment in segments]
    # Not the system's weights, because those are tuned on the n-best lists that this produces.
    columns = [
        iter(extractor.compute_column(sources, pools, FeatureName(name)))
        for name in extractor.likelihood_scorers
    ]

    def extend_pool(segment: Segment, pool: Pool) -> Pool:
        scores = {pooled.text: _score_parent(pooled, list(map(next, columns))) for pooled in pool}
        return append_splices(segment, pool, scores, extractor.languages)

    return list(map(extend_pool, segments, pools))


def append_splices(
    segment: Segment,
    pool: Pool,
    parent_scores: Mapping[str, float],
    languages: Languages,
    max_count: int = MAX_SPLICES,
) -> Pool:
    """Return `pool` with splices, except where they could drop a constraint or copy an error."""
    if not segment.is_plain or pool[0].warnings:
        return pool
    extended = [*pool, *map(PooledCandidate, create_splices(parent_scores, max_count))]
    return select_faithful_candidates(segment, extended, languages)


def _score_parent(candidate: PooledCandidate, log_probabilities: list[float]) -> float:
    """Sum `log_probabilities`, with a bonus of 1 per token against their bias to short texts."""
    if not log_probabilities:
        return candidate.score
    lengths = (len(generation.tokens or ()) for generation in candidate.generations.values())
    token_count = max(lengths, default=0) or len(find_unit_spans(candidate.text))
    return sum(log_probabilities) + token_count


def create_splices(scores: Mapping[str, float], max_count: int = MAX_SPLICES) -> list[str]:
    """Return the new texts with the highest estimated scores, given their parents' `scores`."""
    from antiphon.system.splice_search import find_best_splices  # It imports Numba.

    texts = sorted(scores, key=scores.__getitem__, reverse=True)[:_MAX_PARENTS]
    if len(texts) < 2:
        return []
    # Each word includes its leading space, and an empty word ends each parent.
    parents = [(*split_with_whitespace(text), "") for text in texts]
    words = list(chain.from_iterable(parents))
    word_ids = {word: index for index, word in enumerate(dict.fromkeys(words))}
    ranges = find_best_splices(
        np.fromiter(map(word_ids.__getitem__, words), np.int64, len(words)),
        compute_offsets(np.array(list(map(len, parents)))),
        np.array([scores[text] for text in texts], float),
        max_count,
    )
    splices = dict.fromkeys(
        "".join(words[prefix_start:prefix_end] + words[suffix_start:suffix_end])
        for prefix_start, prefix_end, suffix_start, suffix_end in ranges
    )
    return [text for text in splices if text not in scores]
