"""Stages that translate whole corpora, for evaluation or for distillation."""

from collections.abc import Iterator, Sequence
from itertools import batched, chain, islice
from pathlib import Path

from antiphon.corpus.reading import read_pairs, write_pairs
from antiphon.files import write_lines
from antiphon.progress import suppress_warnings
from antiphon.recipes.stages.data import count_lines, read_sources
from antiphon.recipes.time_budget import TimeBudget
from antiphon.search.options import SearchOptions
from antiphon.system.backtranslation import TRANSLATION_CHUNK_SIZE
from antiphon.system.distillation import augment_sources, generate_distillation_pairs
from antiphon.system.serialization import load
from antiphon.text.languages import Languages, Pair
from antiphon.workflow.stage import StageContext

# Each round adds up to one source per pair. The total is limited, since a large corpus needs few.
_AUGMENTATION_ROUNDS, _MAX_AUGMENTED_PAIRS = 6, 200_000


@suppress_warnings()
def translate_corpora(
    context: StageContext,
    model_directories: Sequence[Path],
    corpora: dict[str, Path],
    search: SearchOptions | None,
) -> None:
    """Translate the sources of each corpus into `NAME.txt`, as `antiphon translate` would."""
    system = load(model_directories, **context.runtime.to_keywords())
    search_keywords = search.to_keywords() if search else {}
    for name, corpus in corpora.items():
        blocks = batched(read_sources(corpus, system.languages), TRANSLATION_CHUNK_SIZE)
        translations = (system.translate(block, **search_keywords) for block in blocks)
        write_lines(context.output_directory / f"{name}.txt", chain.from_iterable(translations))


@suppress_warnings()
def distill_corpus(
    context: StageContext,
    corpus: Path,
    teacher: Path,
    augment: bool,
    languages: Languages,
    time_budget: TimeBudget | None = None,
) -> None:
    """Write a student's corpus `pairs`. Augmentation stops when half of `time_budget` is spent."""
    system, scratch = load(teacher, **context.runtime.to_keywords()), context.scratch_directory
    pair_count = count_lines(corpus)

    def read_blocks(max_pairs: int) -> Iterator[Sequence[Pair]]:
        pairs = islice(read_pairs(corpus, languages), max_pairs)
        return context.shard.iter_blocks(pairs, TRANSLATION_CHUNK_SIZE, max_pairs)

    def generate_pairs() -> Iterator[Pair]:
        for block in read_blocks(pair_count):
            yield from generate_distillation_pairs(system, block, augment, scratch)
        for round_index in range(_AUGMENTATION_ROUNDS if augment else 0):
            remaining_count = max(0, _MAX_AUGMENTED_PAIRS - round_index * pair_count)
            for block in read_blocks(min(pair_count, remaining_count)):
                if time_budget and time_budget.is_half_spent:
                    return
                yield from augment_sources(system, block, round_index, scratch)

    write_pairs(context.output_directory / "pairs", languages, generate_pairs())
