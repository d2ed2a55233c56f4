"""Sentence, token and type counts of corpus splits."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypedDict

from antiphon.text.languages import Pair

TokenizeFunction = Callable[[str], Iterable[Hashable]]


class SideStatistics(TypedDict):
    tokens: int
    types: int
    unknown_types: int | None  # Not in the first split; None for the first split itself.
    unknown_tokens: int | None


class SplitStatistics(TypedDict):
    sentences: int
    source: SideStatistics
    target: SideStatistics


def compute_corpus_statistics(
    splits: Mapping[str, Iterable[Pair]], tokenizers: tuple[TokenizeFunction, TokenizeFunction]
) -> dict[str, SplitStatistics]:
    """Compute statistics for each of `splits`, with the source and target `tokenizers`.

    The first split is the training data, which defines the known vocabulary.
    """
    statistics = {}
    vocabularies: list[Counter[Hashable] | None] = [None, None]
    for name, pairs in splits.items():
        token_counts: list[Counter[Hashable]] = [Counter(), Counter()]
        sentence_count = 0
        for source, target in pairs:
            token_counts[0].update(tokenizers[0](source))
            token_counts[1].update(tokenizers[1](target))
            sentence_count += 1
        statistics[name] = SplitStatistics(
            sentences=sentence_count,
            source=_summarize_side(token_counts[0], vocabularies[0]),
            target=_summarize_side(token_counts[1], vocabularies[1]),
        )
        if vocabularies[0] is None:
            vocabularies = [*token_counts]
    return statistics


def _summarize_side(
    token_counts: Counter[Hashable], vocabulary: Counter[Hashable] | None
) -> SideStatistics:
    unknown_counts = (
        None
        if vocabulary is None
        else [frequency for token, frequency in token_counts.items() if token not in vocabulary]
    )
    return SideStatistics(
        tokens=token_counts.total(),
        types=len(token_counts),
        unknown_types=None if unknown_counts is None else len(unknown_counts),
        unknown_tokens=None if unknown_counts is None else sum(unknown_counts),
    )
