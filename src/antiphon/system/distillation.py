"""Training pairs for sequence-level knowledge distillation (Kim and Rush, 2016).

A teacher has almost memorized its training sources, so its translations of them show little of
its behavior on new text. Augmented sources show more.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from antiphon.reranking.consensus import consensus
from antiphon.search.base_ensemble import BaseEnsemble
from antiphon.search.generator import Generator
from antiphon.search.options import SearchOptions
from antiphon.system.backtranslation import translate_resumably
from antiphon.system.features import is_reversed
from antiphon.system.system import System
from antiphon.text.languages import Pair
from antiphon.text.tokenizers.base import Tokenizer
from antiphon.text.tokenizers.whitespace import WhitespaceTokenizer

# A reference with a lower chrF against the teacher's translation is too free, or is misaligned.
_MIN_REFERENCE_CHRF = 0.2
# For equal time, more sentences at a small beam size train a better student.
_MAX_AUGMENTED_BEAM_SIZE = 3
_SAMPLING_TOP_K = 10
# The number of occurrences of a token from which the best crossover partner is chosen.
_CROSSOVER_SAMPLE_SIZE = 20

Occurrence = tuple[list[int], int]  # a sentence's token ids, and an index into them


def generate_distillation_pairs(
    system: System, pairs: Sequence[Pair], augment: bool, scratch_directory: Path
) -> Iterator[Pair]:
    """Yield each source with its translation and, if `augment`, with a similar enough reference."""
    sources, targets = zip(*pairs, strict=True)
    search = _limit_beam_size(system.search) if augment else system.search
    translated = translate_resumably(system, sources, search, scratch_directory)
    for (source, translation), target in zip(translated, targets, strict=True):
        yield source, translation
        if augment and consensus([translation, target], [0, 1])[0] >= _MIN_REFERENCE_CHRF:
            yield source, target


def augment_sources(
    system: System, pairs: Sequence[Pair], round_index: int, scratch_directory: Path
) -> Iterator[Pair]:
    """Yield sources that neither `pairs` nor an earlier round has, with their translations.

    Rounds count from 0. They alternate between crossing the sources with each other and sampling
    from the targets with the system's target-to-source model, if it has one.
    """
    sources, targets = zip(*pairs, strict=True)
    reverse_system, tokenizer = _create_reverse_system(system), _get_tokenizer(system, sources)

    def create_sources(seed: int) -> list[str]:
        if not reverse_system or seed % 2 == 0:
            return cross_sentences(sources, tokenizer, seed)
        search = SearchOptions(sampling_top_k=_SAMPLING_TOP_K, seed=seed)
        sampled = translate_resumably(reverse_system, targets, search, scratch_directory)
        return [source for _, source in sampled]

    known = {"", *sources}.union(*map(create_sources, range(round_index)))
    new = dict.fromkeys(source for source in create_sources(round_index) if source not in known)
    yield from translate_resumably(system, new, _limit_beam_size(system.search), scratch_directory)


def cross_sentences(sentences: Sequence[str], tokenizer: Tokenizer, seed: int) -> list[str]:
    """Join each sentence's prefix to another's suffix, at an inner token that both contain.

    Sentences without such a token, or with an unknown token, give no result.
    """
    unknown_ids, rng = set(tokenizer.suppressed_ids), random.Random(seed)
    encoded = [ids for ids in tokenizer.encode_batch(sentences) if unknown_ids.isdisjoint(ids)]
    occurrences: defaultdict[int, list[Occurrence]] = defaultdict(list)
    for ids in encoded:
        for token, index in _index_inner_tokens(ids).items():
            occurrences[token].append((ids, index))
    results = []
    for ids in encoded:
        inner_tokens = _index_inner_tokens(ids).items()
        if indices := [index for token, index in inner_tokens if len(occurrences[token]) > 1]:
            index = rng.choice(indices)
            partners = occurrences[ids[index]]
            sampled = rng.sample(partners, min(_CROSSOVER_SAMPLE_SIZE, len(partners)))
            other_ids, other_index = max(sampled, key=partial(_score_crossover, (ids, index)))
            results.append(tokenizer.decode(ids[:index] + other_ids[other_index:]))
    return results


def _index_inner_tokens(ids: list[int]) -> dict[int, int]:
    """Map each token, excluding the first and last positions, to its last index."""
    return {ids[index]: index for index in range(1, len(ids) - 1)}


def _score_crossover(first: Occurrence, second: Occurrence) -> tuple[bool, bool, int]:
    """Prefer another sentence, then the same final token (such as `?`), then equal neighbors."""
    (ids, index), (other_ids, other_index) = first, second
    same_before = ids[index - 1] == other_ids[other_index - 1]
    same_after = ids[index + 1] == other_ids[other_index + 1] and other_index + 2 < len(other_ids)
    return other_ids is not ids, ids[-1] == other_ids[-1], same_before + same_after


def _get_tokenizer(system: System, sources: Sequence[str]) -> Tokenizer:
    for generator in system.generators.values():
        if isinstance(generator, BaseEnsemble):
            return generator.source_tokenizer
    return WhitespaceTokenizer(sorted({word for source in sources for word in source.split()}))


def _create_reverse_system(system: System) -> System | None:
    for name, scorer in system.scorers.items():
        if is_reversed(scorer, system.languages) and isinstance(scorer, Generator):
            return System({name: scorer})
    return None


def _limit_beam_size(search: SearchOptions) -> SearchOptions:
    return search.with_updates(beam_size=min(search.beam_size, _MAX_AUGMENTED_BEAM_SIZE))
