"""Attach confidence to a system's candidates, and run the checks on its final translations."""

from collections.abc import Iterable, Sequence
from functools import partial

from antiphon.checks.base import CheckInput
from antiphon.checks.confidence import (
    compute_confidence_features,
    estimate_confidence,
    review_candidate,
)
from antiphon.reranking.candidates import Candidate
from antiphon.scorers.base import LikelihoodScorer
from antiphon.system.candidate_pool import Pool, PooledCandidate
from antiphon.system.constraints.vocabulary import Vocabulary
from antiphon.system.features import is_reversed
from antiphon.text.glossary import Glossary
from antiphon.text.languages import Languages, Pair
from antiphon.text.lines import to_single_line


def set_confidences(
    pools: Sequence[Pool], nbest_lists: Sequence[list[Candidate]], language: str
) -> None:
    """Set the confidence of each of `nbest_lists`, which are in the order of `pools`."""
    for pool, candidates in zip(pools, nbest_lists, strict=True):
        texts = [pooled.text for pooled in pool]
        features = compute_confidence_features(
            texts, list(map(_list_log_probabilities, pool)), language
        )
        for candidate, candidate_features in zip(candidates, features, strict=True):
            candidate.confidence = estimate_confidence(candidate_features)


def review_candidates(
    source: str, candidates: Sequence[Candidate], vocabulary: Vocabulary, glossary: Glossary | None
) -> list[Candidate]:
    """Return `candidates`, the final translations of `source`, with the checks applied."""
    source = to_single_line(source)
    create_pair = partial(
        CheckInput,
        languages=vocabulary.languages,
        glossary=glossary,
        is_common_word=vocabulary.is_usually_lowercase,
    )
    return [
        review_candidate(item, create_pair(source, to_single_line(item.text)))
        for item in candidates
    ]


def estimate_pair_confidences(
    models: Iterable[object], languages: Languages, pairs: Sequence[Pair]
) -> list[float]:
    """Return the confidence of existing translations, from the likelihoods of `models`."""
    sources, targets = ([to_single_line(pair[side]) for pair in pairs] for side in (0, 1))
    scores: list[list[float]] = [[] for _ in pairs]
    for model in models:
        if isinstance(model, LikelihoodScorer):
            inputs = (targets, sources) if is_reversed(model, languages) else (sources, targets)
            likelihoods = model.compute_likelihoods(*inputs, [None] * len(pairs))
            for row, (total, _) in zip(scores, likelihoods, strict=True):
                row.append(total)
    return [
        estimate_confidence(*compute_confidence_features([target], [row], languages[1]))
        for target, row in zip(targets, scores, strict=True)
    ]


def _list_log_probabilities(candidate: PooledCandidate) -> list[float]:
    """Return the log-probability under each model that has generated or scored `candidate`."""
    totals = {name: item.log_probability for name, item in candidate.generations.items()}
    totals |= {name: total for name, (total, _) in candidate.likelihoods.items()}
    return [total for total in totals.values() if total is not None]
