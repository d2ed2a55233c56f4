"""The stage that reads the user's corpora, and divides them into training and held-out sets."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from antiphon.corpus.reading import read_corpora, read_pairs, write_pairs
from antiphon.corpus.splitting import (
    create_overlap_predicate,
    limit_held_out_size,
    remove_overlap,
    split_off,
)
from antiphon.errors import AntiphonError
from antiphon.files import write_json
from antiphon.progress import log
from antiphon.recipes.size_limits import OpenPairs, SizeLimits
from antiphon.text.languages import Languages, Pair
from antiphon.workflow.stage import StageContext

# Written only if a corpus was sampled: a list of its name, its pairs and the pairs that are used.
SAMPLING_FILE = "sampling.json"


def import_corpora(
    context: StageContext,
    corpus_groups: Sequence[Sequence[str]],
    held_out: dict[str, str | None],
    held_out_size: int,
    encoding: str,
    remove_provided_overlap: bool,
    languages: Languages,
    size_limits: SizeLimits | None = None,
) -> None:
    """Read every corpus completely, so that an invalid file stops the run before any other work.

    Each of `corpus_groups` is concatenated into `train-N`. A held-out set that is None is split
    off the first group, and its sentences are removed from training. Sentences of provided sets
    are removed only with `remove_provided_overlap`, or if the set is sampled; otherwise cleaning
    removes and reports them.
    """
    sampler = _Sampler(size_limits)
    provided = {
        name: list(read_pairs(corpus, languages, encoding))
        for name, corpus in held_out.items()
        if corpus
    }
    groups = [
        sampler.limit_size("train", partial(read_corpora, corpora, languages, encoding))
        for corpora in corpus_groups
    ]
    missing_names = [name for name in held_out if name not in provided]
    splits = provided | _split_off_held_out_sets(groups[0], provided, missing_names, held_out_size)
    used = {name: list(sampler.limit_size(name, pairs.copy)()) for name, pairs in splits.items()}
    excluded = {
        name: pairs
        for name, pairs in splits.items()
        if remove_provided_overlap or name not in provided or len(used[name]) < len(pairs)
    }
    is_held_out, removed_count = create_overlap_predicate(chain.from_iterable(excluded.values())), 0

    def remove_held_out(pairs: Iterable[Pair]) -> Iterator[Pair]:
        nonlocal removed_count
        for pair in pairs:
            if is_held_out(pair):
                removed_count += 1
            else:
                yield pair

    for index, corpora in enumerate(corpus_groups):
        prefix = context.output_directory / f"train-{index + 1}"
        if not write_pairs(prefix, languages, remove_held_out(groups[index]())):
            detail = f", besides the sentences of {' and '.join(excluded)}" if removed_count else ""
            raise AntiphonError(f"There are no pairs to train on in {', '.join(corpora)}{detail}.")
    if removed_count:
        sizes = " or ".join(f"{name} ({len(pairs):,} pairs)" for name, pairs in excluded.items())
        log.info(f"Removed {removed_count:,} training pairs that share a sentence with {sizes}.")
    for name, corpus in held_out.items():
        if not any(source.strip() and target.strip() for source, target in used[name]):
            raise AntiphonError(
                f"There are no pairs in {corpus}."
                if corpus
                else f"The corpus is too small to split off a {name} set; specify --{name}."
            )
        write_pairs(context.output_directory / name, languages, used[name])
    if sampler.records:
        write_json(context.output_directory / SAMPLING_FILE, sampler.records)


class _Sampler:
    """Applies size limits, and records the corpora that exceeded them."""

    def __init__(self, size_limits: SizeLimits | None) -> None:
        self._size_limits = size_limits
        self.records: list[dict[str, str | int]] = []

    def limit_size(self, split: str, open_pairs: OpenPairs) -> OpenPairs:
        if self._size_limits is None:
            return open_pairs
        sample = self._size_limits.sample_corpus(split, open_pairs)
        if sample.is_complete:
            return open_pairs
        log.info(
            f"Sampled {sample.sample_count:,} of the {sample.total_count:,} {split} pairs to fit "
            "the budget. To use all of them, add --set data.sample=false."
        )
        self.records.append(
            {"split": split, "pairs": sample.total_count, "used": sample.sample_count}
        )
        return sample.read_pairs


def _split_off_held_out_sets(
    open_pairs: OpenPairs,
    provided: dict[str, list[Pair]],
    names: list[str],
    max_size: int,
) -> dict[str, list[Pair]]:
    if not names:
        return {}
    sizes = [limit_held_out_size(open_pairs(), max_size)] * len(names)
    provided_pairs = list(chain.from_iterable(provided.values()))
    _, samples = split_off(lambda: remove_overlap(open_pairs(), provided_pairs), sizes)
    return dict(zip(names, samples, strict=True))
