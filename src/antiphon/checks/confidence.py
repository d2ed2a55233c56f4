"""Confidence: a logistic function of model scores, agreement, length and warnings."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from antiphon.checks.base import CheckInput
from antiphon.checks.incomplete import compute_length_ratio, measure_length
from antiphon.checks.registry import CHECKS, run_checks
from antiphon.reranking.candidates import Candidate
from antiphon.text.warnings import TranslationWarning


class ConfidenceFeatures(NamedTuple):
    """What a system knows about one candidate. None means that it is not available."""

    uncertainty: float | None = None
    """The square root of the negative log-probability per letter, averaged over the models."""
    agreement: float | None = None
    """The mean fraction of the other candidates that contain each of its word bigrams."""


# `benchmarks/confidence.py --fit` prints these. A feature that is not available takes its mean.
_INTERCEPT = 0.31
_FEATURE_MEANS = (0.35, 0.732)
_FEATURE_WEIGHTS = (-4.95, 0.25)
_LENGTH_DEFICIT_WEIGHT = -0.84
_WARNING_WEIGHT = -1.19  # for each distinct code
_MAX_FLAGGED_CONFIDENCE = 0.9  # before the penalty, since 1 has no finite logit
_EOS_LENGTH = 4


def compute_confidence_features(
    texts: Sequence[str], log_probabilities: Sequence[Sequence[float]], language: str
) -> list[ConfidenceFeatures]:
    """Return the features of each of `texts`, which are the candidates for one source.

    `log_probabilities[i]` has the log-probability of `texts[i]` under each model that scored it,
    in either direction. It is empty for a generator that returns only text.
    """
    # Unlike a token count, the length in letters is comparable between tokenizers.
    uncertainties = [
        math.sqrt(max(0.0, -fmean(values)) / (measure_length(text, language) + _EOS_LENGTH))
        if values
        else None
        for text, values in zip(texts, log_probabilities, strict=True)
    ]
    return list(map(ConfidenceFeatures, uncertainties, _compute_agreements(texts)))


def estimate_confidence(features: ConfidenceFeatures) -> float:
    """Return the confidence from `features` alone, before `review_candidate` adjusts it."""
    terms = zip(features, _FEATURE_MEANS, _FEATURE_WEIGHTS, strict=True)
    shift = sum(weight * (value - mean) for value, mean, weight in terms if value is not None)
    return _shift_logit(0.5, _INTERCEPT + shift)


def review_candidate(
    candidate: Candidate, pair: CheckInput, codes: Iterable[str] = CHECKS
) -> Candidate:
    """Add the warnings of the checks `codes` on `pair` to `candidate`, and adjust its confidence.

    A check is skipped if `candidate` already has a warning with its code. A candidate with
    confidence 1 is a translation memory match or has nothing to translate, and is not checked.
    """
    if candidate.confidence == 1:
        return candidate
    existing_codes = {warning.code for warning in candidate.warnings}
    codes = [code for code in codes if code not in existing_codes]
    warnings = candidate.warnings + run_checks(pair, codes)
    confidence = candidate.confidence
    if confidence is not None:
        shift = _LENGTH_DEFICIT_WEIGHT * compute_length_deficit(pair)
        confidence = penalize_warnings(_shift_logit(confidence, shift), warnings)
    return replace(candidate, warnings=warnings, confidence=confidence)


def compute_length_deficit(pair: CheckInput) -> float:
    """Return the logarithm of the expected length over the actual one, or 0 if it is longer."""
    return max(0.0, -math.log(compute_length_ratio(pair)))


def penalize_warnings(confidence: float, warnings: Iterable[TranslationWarning]) -> float:
    """Lower `confidence` once for each distinct code of `warnings`."""
    code_count = len({warning.code for warning in warnings})
    if not code_count:
        return confidence
    return _shift_logit(min(confidence, _MAX_FLAGGED_CONFIDENCE), _WARNING_WEIGHT * code_count)


def combine_confidences(confidences: Iterable[float | None]) -> float | None:
    """Return the confidence of a text from those of its sentences: the lowest, or 1 for none."""
    values = list(confidences)
    known = [value for value in values if value is not None]
    return min(known, default=1.0) if len(known) == len(values) else None


def _compute_agreements(texts: Sequence[str]) -> Sequence[float | None]:
    if len(texts) < 2:
        return [None] * len(texts)
    # In a script without spaces, characters are used as words.
    word_lists = (text.split() if " " in text else list(text) for text in texts)
    bigram_sets = [set(pairwise(["", *words, ""])) for words in word_lists]
    counts = Counter(bigram for bigrams in bigram_sets for bigram in bigrams)
    return [
        (sum(map(counts.__getitem__, bigrams)) / len(bigrams) - 1) / (len(texts) - 1)
        for bigrams in bigram_sets
    ]


def _shift_logit(probability: float, shift: float) -> float:
    odds = probability * math.exp(max(-50.0, min(50.0, shift)))
    return odds / (odds + 1 - probability)
