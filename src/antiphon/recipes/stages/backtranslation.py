"""Stages that turn target-language text into synthetic pairs."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from antiphon.corpus.reading import read_corpora, write_pairs
from antiphon.corpus.selection import select_lines
from antiphon.corpus.splitting import create_overlap_predicate
from antiphon.errors import AntiphonError
from antiphon.files import read_json, read_lines, write_lines
from antiphon.progress import log, suppress_warnings
from antiphon.recipes.config import BackTranslationOptions
from antiphon.recipes.stages.data import count_lines
from antiphon.recipes.stages.training import open_mixture
from antiphon.system.backtranslation import TRANSLATION_CHUNK_SIZE, backtranslate_lines
from antiphon.system.serialization import load
from antiphon.text.languages import Languages
from antiphon.training.options import TrainingPlan
from antiphon.workflow.stage import StageContext


def select_monolingual_text(
    context: StageContext,
    monolingual_path: str,
    encoding: str,
    corpora: Sequence[Path],
    encoded_corpora: Sequence[Path],
    held_out: Sequence[Path],
    plan_path: Path,
    options: BackTranslationOptions,
    languages: Languages,
) -> None:
    """Write the lines most similar to the targets of `corpora`, except those in `held_out`."""

    def read_in_domain_lines() -> Iterator[str]:
        return (target for _, target in read_corpora(corpora, languages))

    plan = TrainingPlan.parse(read_json(plan_path))
    pair_count = plan.steps * plan.batch_tokens / open_mixture(encoded_corpora).mean_target_length
    max_lines = options.keep or math.ceil(pair_count / (1 + options.parallel_ratio))
    is_held_out = create_overlap_predicate(read_corpora(held_out, languages))
    selected = select_lines(monolingual_path, read_in_domain_lines, max_lines, encoding)
    output_path = context.output_directory / "lines.txt"
    write_lines(output_path, (line for line in selected if not is_held_out(("", line))))
    if not (line_count := count_lines(output_path)):
        raise AntiphonError(
            f"{monolingual_path} has no lines to back-translate, besides those of dev and test."
        )
    log.info(f"Selected {line_count:,} lines.")


@suppress_warnings()
def backtranslate_text(
    context: StageContext,
    text_path: Path,
    model_directory: Path,
    options: BackTranslationOptions,
    languages: Languages,
) -> None:
    """Write the corpus `synthetic`, whose targets are the lines of `text_path`."""
    system = load(model_directory, **context.runtime.to_keywords())
    line_count = count_lines(text_path)
    blocks = context.shard.iter_blocks(read_lines(text_path), TRANSLATION_CHUNK_SIZE, line_count)
    lines, scratch = chain.from_iterable(blocks), context.scratch_directory
    pairs = backtranslate_lines(system, lines, options.search, options.tagged, scratch)
    write_pairs(context.output_directory / "synthetic", languages, pairs)
