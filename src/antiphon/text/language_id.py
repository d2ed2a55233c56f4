"""Language identification: a batched implementation of py3langid's naive Bayes model."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numba
import numpy as np

from antiphon.text.languages import get_primary_subtag

# The model does not distinguish these reliably, and one code often denotes the whole group.
_CONFUSABLE_GROUPS = (
    {"zh", "yue", "wuu"},
    {"ar", "arz", "ary"},
    {"bs", "hr", "sr"},
    {"id", "ms"},
    {"no", "nn"},
    {"uz", "uzs"},
)
_NO_LANGUAGE = "zxx"
_MAX_CHARACTERS = 2000


class _NaiveBayesModel(NamedTuple):
    """An automaton that matches byte n-grams, and their log-probabilities by language."""

    transitions: np.ndarray  # [row, byte] -> state
    rows: np.ndarray  # [state] -> row
    features: np.ndarray  # [state] -> feature, or -1
    weights: np.ndarray  # [feature, language]
    priors: np.ndarray  # [language]


@cache
def _load_model() -> tuple[_NaiveBayesModel, list[str]]:
    from py3langid.langid import MODEL_DIR, MODEL_FILE
    from py3langid.modelio import load_model

    weights, priors, labels, transitions, rows, features = load_model(MODEL_DIR / MODEL_FILE)
    model = _NaiveBayesModel(
        np.asarray(transitions).reshape(-1, 256),
        np.asarray(rows),
        np.asarray(features, np.int32),
        weights.astype(np.float32),
        priors,
    )
    return model, [get_primary_subtag(label) for label in labels]


def is_identifiable(code: str) -> bool:
    """Return whether the model supports the language `code`."""
    return get_primary_subtag(code) in _load_model()[1]


def identify_language(
    text: str, candidates: Iterable[str] | None = None
) -> tuple[str, float] | None:
    """Return the most likely language and its probability, or None if `text` has no letters.

    With `candidates`, return one of those codes verbatim, or None if none is identifiable.
    """
    codes, membership = _build_candidate_matrix(
        None if candidates is None else frozenset(candidates)
    )
    if not codes or not any(map(str.isalpha, text)):
        return None
    scores = _score_texts([text])[0]
    totals = membership @ np.exp(scores - scores.max(), dtype=np.float64)
    return codes[totals.argmax()], float(totals.max() / totals.sum())


@cache
def _build_candidate_matrix(candidates: frozenset[str] | None) -> tuple[list[str], np.ndarray]:
    """Return the candidate codes and a 0/1 membership matrix [candidate, language]."""
    labels = _load_model()[1]
    # Deduplicate codes such as en-GB and en-US, which would split one language's probability.
    codes: dict[str, str] = {}
    for code in sorted(set(labels) - {_NO_LANGUAGE} if candidates is None else candidates):
        if is_identifiable(code):
            codes.setdefault(get_primary_subtag(code), code)
    groups = [
        {language} if candidates is None else _get_confusable_group(language) for language in codes
    ]
    membership = [[label in group for label in labels] for group in groups]
    return list(codes.values()), np.array(membership, np.float64)


def compute_log_odds(texts: Sequence[str], code: str) -> np.ndarray:
    """Return, for each text, the log-odds of the most likely other language against `code`."""
    scores = _score_texts(texts)
    expected_columns = _get_columns(_get_confusable_group(get_primary_subtag(code)))
    expected_scores = scores[:, expected_columns].max(axis=1)
    scores[:, expected_columns] = -np.inf
    return scores.max(axis=1) - expected_scores


def _get_confusable_group(language: str) -> set[str]:
    return next((group for group in _CONFUSABLE_GROUPS if language in group), {language})


def _get_columns(languages: set[str]) -> list[int]:
    return [column for column, label in enumerate(_load_model()[1]) if label in languages]


def _score_texts(texts: Sequence[str]) -> np.ndarray:
    """Return unnormalized log-probabilities [text, language]."""
    encoded = [_encode_text(text[:_MAX_CHARACTERS]) for text in texts]
    ends = np.cumsum(np.fromiter(map(len, encoded), np.int64, len(encoded)))
    return _run_naive_bayes(np.frombuffer(b"".join(encoded), np.uint8), ends, *_load_model()[0])


def _encode_text(text: str) -> bytes:
    text = unicodedata.normalize("NFC", text.lower() if text.isupper() else text)
    return text.encode(errors="replace")


@numba.njit(cache=True, nogil=True, fastmath=True)
def _run_naive_bayes(
    data: np.ndarray,
    ends: np.ndarray,
    transitions: np.ndarray,
    rows: np.ndarray,
    features: np.ndarray,
    weights: np.ndarray,
    priors: np.ndarray,
) -> np.ndarray:
    scores = np.zeros((len(ends), len(priors)), np.float32)
    counts = np.zeros(len(weights), np.uint16)
    # NFC expands a character to at most 3, and UTF-8 encodes each in at most 4 bytes.
    active_features = np.empty(4 * _MAX_CHARACTERS * 3, np.int32)
    start = 0
    for text_index, end in enumerate(ends):
        state, active_count = 0, 0
        for byte in data[start:end]:
            state = transitions[rows[state], byte]
            feature = features[state]
            if feature >= 0:
                if counts[feature] == 0:
                    active_features[active_count] = feature
                    active_count += 1
                counts[feature] += 1
        text_scores = scores[text_index]
        for feature in active_features[:active_count]:
            weight, row = np.float32(np.log1p(np.float32(counts[feature]))), weights[feature]
            counts[feature] = 0
            for language in range(len(text_scores)):
                text_scores[language] += weight * row[language]
        if active_count:
            # Overlapping n-grams are not independent; py3langid corrects with this temperature.
            scale = np.float32(1 / np.sqrt(end - start))
            for language in range(len(text_scores)):
                text_scores[language] = (text_scores[language] + priors[language]) * scale
        start = end
    return scores
