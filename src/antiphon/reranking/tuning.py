"""Feature weight tuning, with cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from antiphon.errors import AntiphonError
from antiphon.metrics.references import References
from antiphon.reranking.candidates import Candidate, Weights
from antiphon.reranking.mira import run_mira
from antiphon.reranking.nbest_arrays import NbestArrays
from antiphon.reranking.objectives import ObjectiveFactory

MAX_FEATURES = 1000
_MAX_FEATURE_VALUE = 1e100  # Sums of squared values must not overflow.
# This times features / sentences is added to the eigenvalues, because whitening overfits a small
# dev set.
_WHITENING_REGULARIZATION = 10


@dataclass(frozen=True)
class TuningResult:
    weights: dict[str, float]
    """Weights for the raw, unscaled features."""
    start_bleu: float
    """BLEU of the initial weights."""
    bleu: float
    """BLEU of `weights` on the tuning set, an optimistic estimate."""
    held_out_bleu: float | None
    """Cross-validated BLEU, or None if `folds` is 0."""
    kept_start: bool
    """Whether `weights` are the initial weights, because tuning did not improve on them."""
    start_score: float
    """As `start_bleu`, in the metric that was tuned for. So are the next two."""
    score: float
    held_out_score: float | None


def tune(
    lists: Sequence[Sequence[Candidate]],
    references: References,
    language: str,
    start: Weights | None = None,
    folds: int = 5,
    seed: int = 1,
    tokenize: str | None = None,
    create_objective: ObjectiveFactory | None = None,
) -> TuningResult:
    """Tune feature weights with MIRA on the n-best `lists`, one per sentence.

    The initial weights `start` are kept unless tuning beats them, both on all sentences and in
    cross-validation with `folds` folds (0 disables it). The default `start` is all zeros, which
    selects each list's first candidate. `tokenize` overrides the default tokenizer of `language`.
    The metric is BLEU, or the result of `create_objective`.
    """
    if folds < 0 or folds == 1:
        raise AntiphonError(f"folds = {folds}: use 2 or more, or 0 to disable cross-validation.")
    if seed < 0:
        raise AntiphonError(f"seed = {seed}: use 0 or more.")
    arrays = NbestArrays.from_lists(lists, references, language, tokenize)
    start = start or {}
    names, raw_features = _build_feature_matrix(arrays.candidates, start)
    initial_weights = np.array([start.get(name, 0.0) for name in names], float)
    whitened_features, weight_transform = _whiten_features(raw_features, arrays)
    rng, objective = np.random.default_rng(seed), None
    if create_objective:
        texts = [[candidate.text for candidate in candidates] or [""] for candidates in lists]
        objective = create_objective(texts, references)

    def fit_weights(sentence_indices: np.ndarray) -> np.ndarray:
        if len(sentence_indices) == 0:
            return initial_weights
        return weight_transform @ run_mira(
            arrays,
            whitened_features,
            sentence_indices,
            np.zeros(whitened_features.shape[1]),
            rng,
            objective,
        )

    def select_rows(weights: np.ndarray) -> np.ndarray:
        return arrays.select_best_rows((raw_features * weights).sum(axis=1))

    sentence_indices = np.arange(len(lists))
    start_rows, held_out_rows = select_rows(initial_weights), arrays.offsets[:-1].copy()
    if folds:
        fold_indices = rng.permutation(sentence_indices) % folds
        for fold in np.unique(fold_indices):
            is_held_out = fold_indices == fold
            held_out_rows[is_held_out] = select_rows(fit_weights(sentence_indices[~is_held_out]))[
                is_held_out
            ]
    tuned_weights = fit_weights(sentence_indices)
    tuned_rows = select_rows(tuned_weights)
    compute_score = objective.compute_score if objective else arrays.compute_bleu
    start_score, held_out_score = compute_score(start_rows), None
    kept_start = compute_score(tuned_rows) <= start_score
    if folds:
        held_out_score = compute_score(held_out_rows)
        kept_start = kept_start or held_out_score <= start_score
    if kept_start:
        tuned_weights, tuned_rows = initial_weights, start_rows
    return TuningResult(
        weights=dict(zip(names, tuned_weights.tolist(), strict=True)),
        start_bleu=arrays.compute_bleu(start_rows),
        bleu=arrays.compute_bleu(tuned_rows),
        held_out_bleu=arrays.compute_bleu(held_out_rows) if folds else None,
        kept_start=kept_start,
        start_score=start_score,
        score=compute_score(tuned_rows),
        held_out_score=held_out_score,
    )


def list_feature_names(candidates: Sequence[Candidate]) -> list[str]:
    """Return the feature names in order of first occurrence."""
    return list({name: None for candidate in candidates for name in candidate.features})


def _build_feature_matrix(
    candidates: Sequence[Candidate], initial_weights: Weights
) -> tuple[list[str], np.ndarray]:
    """Return the feature names and values [candidate, feature]. Missing values are 0."""
    names = list(dict.fromkeys([*list_feature_names(candidates), *initial_weights]))
    if len(names) > MAX_FEATURES:
        raise AntiphonError(
            f"The lists have {len(names):,} features and the tuner takes {MAX_FEATURES:,}. "
            "Remove the sparse features."
        )
    raw_features = np.zeros((len(candidates), len(names)))
    for column, name in enumerate(names):
        raw_features[:, column] = [candidate.features.get(name, 0.0) for candidate in candidates]
        if (
            not np.abs(np.append(raw_features[:, column], initial_weights.get(name, 0.0))).max()
            <= _MAX_FEATURE_VALUE
        ):
            raise AntiphonError(
                f"The feature {name} has a value or weight that is not finite, or is beyond "
                f"±{_MAX_FEATURE_VALUE:g}. Clamp it, for example to -1000."
            )
    return names, raw_features


def _whiten_features(
    raw_features: np.ndarray, arrays: NbestArrays
) -> tuple[np.ndarray, np.ndarray]:
    """Return whitened features, and the matrix that maps their weights to raw feature weights.

    Only differences within a sentence affect the ranking, so only they determine the scale. Model
    scores are highly correlated, and without whitening MIRA would converge slowly along their
    low-variance differences, which provide most of the gain from reranking.
    """
    # Subtracting the first candidate gives exact zeros where a feature is constant.
    centered = raw_features - raw_features[arrays.offsets[:-1]].repeat(arrays.list_sizes, axis=0)
    means = np.add.reduceat(centered, arrays.offsets[:-1]) / arrays.list_sizes[:, None]
    centered -= means.repeat(arrays.list_sizes, axis=0)
    deviations = centered.std(axis=0)
    scale = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
    centered *= scale
    variances, eigenvectors = np.linalg.eigh(centered.T @ centered / len(centered))
    whitening_matrix = eigenvectors / np.sqrt(
        variances + _WHITENING_REGULARIZATION * raw_features.shape[1] / len(arrays.list_sizes)
    )
    return centered @ whitening_matrix, scale[:, None] * whitening_matrix
