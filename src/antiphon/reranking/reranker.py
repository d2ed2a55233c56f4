"""Reranking n-best files with a weights file, checking that their feature names match."""

from collections.abc import Collection, Iterable, Sequence

from antiphon.errors import AntiphonError
from antiphon.progress import log
from antiphon.reranking.candidates import Candidate, Weights, get_rank_key, ranked
from antiphon.reranking.moses_format import POSITIONAL_NAME_FORMAT


def select_best_candidates(
    nbest_lists: Iterable[Sequence[Candidate]], weights: Weights | None
) -> list[Candidate]:
    """Return each sentence's best candidate by `weights`, or by total score if it is None."""
    if weights is None:
        return [min(candidates, key=get_rank_key) for candidates in nbest_lists]
    selected, feature_names = [], set[str]()
    for candidates in nbest_lists:
        if not feature_names:
            weights = resolve_positional_weights(weights, candidates[0].features)
        feature_names.update(*(candidate.features for candidate in candidates))
        selected.append(ranked(candidates, weights)[0])
    if selected:
        check_weight_names(weights, feature_names)
    if unweighted := feature_names - weights.keys():
        log.warning(f"No weight is given for {_format_names(unweighted)}; using 0.")
    return selected


def resolve_positional_weights(weights: Weights, feature_names: Collection[str]) -> Weights:
    """Rename positional weights (F0, F1, ...), as kbmira writes them, to `feature_names`."""
    positions = [POSITIONAL_NAME_FORMAT.format(position) for position in range(len(feature_names))]
    if list(weights) == positions and weights.keys().isdisjoint(feature_names):
        return dict(zip(feature_names, weights.values(), strict=True))
    return weights


def check_weight_names(weights: Weights, feature_names: Collection[str]) -> None:
    """Raise if a nonzero weight is not in `feature_names`, as after a typo."""
    if unknown := [
        name for name, weight in weights.items() if weight and name not in feature_names
    ]:
        raise AntiphonError(
            f"There are weights for {_format_names(unknown)}, but the list's features are "
            f"{_format_names(feature_names) or 'none'}. "
            "Correct the names, or add the features with rescore."
        )


def _format_names(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:20]) + (", ..." if len(names) > 20 else "")
