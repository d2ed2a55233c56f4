"""Stages that turn the user's corpora into token ids."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from antiphon.corpus.augmentation import generate_variants
from antiphon.corpus.cleaning.cleaner import clean
from antiphon.corpus.cleaning.options import CleanOptions
from antiphon.corpus.reading import read_corpora, read_pairs
from antiphon.corpus.statistics import compute_corpus_statistics
from antiphon.errors import AntiphonError
from antiphon.files import copy_directory, read_json, read_line_blocks, write_json
from antiphon.models.serialization import read_model_config
from antiphon.progress import log
from antiphon.recipes.size_limits import count_bytes
from antiphon.text.languages import Languages, compare_language_pairs
from antiphon.text.tokenizers.base import Tokenizer
from antiphon.text.tokenizers.registry import (
    TextOptions,
    load_tokenizer,
    save_tokenizer,
    train_tokenizer,
)
from antiphon.training.dataset import encode_corpus
from antiphon.training.planning import CorpusSize, SizePlan
from antiphon.workflow.stage import StageContext

_MAX_TOKENIZER_PAIRS = 500_000
_SIDES = ("source", "target")


def clean_corpus(
    context: StageContext,
    corpus: Path,
    held_out: Sequence[Path],
    options: CleanOptions,
    languages: Languages,
) -> None:
    """Write the corpus `kept`, without the sentences of `held_out`, and `report.json`."""
    excluded, prefix = list(read_corpora(held_out, languages)), context.output_directory / "kept"
    report = clean(lambda: read_pairs(corpus, languages), languages, prefix, options, excluded)
    write_json(context.output_directory / "report.json", report)
    dropped = ", ".join(
        f"{rule['name']} {rule['dropped']:,}" for rule in report["rules"] if rule["dropped"]
    )
    log.info(f"Kept {report['kept']:,} of {report['read']:,} pairs; dropped: {dropped or 'none'}.")
    if not report["kept"]:
        raise AntiphonError(
            f"Cleaning dropped every pair ({dropped}). Check --from and --to, "
            "or disable cleaning with --set data.clean=false."
        )


def measure_corpus(context: StageContext, corpora: Sequence[Path], languages: Languages) -> None:
    """Write the total `CorpusSize` of `corpora` to `size.json`."""
    pair_count = byte_count = 0
    for pair in read_corpora(corpora, languages):
        pair_count += 1
        byte_count += count_bytes(pair)
    corpus_size = CorpusSize.parse({"pairs": pair_count, "bytes": byte_count})
    write_json(context.output_directory / "size.json", corpus_size.model_dump())


def train_tokenizers(
    context: StageContext,
    corpora: Sequence[Path],
    size_plan_path: Path,
    options: TextOptions,
    languages: Languages,
) -> None:
    """Train the `source` and `target` tokenizers on an evenly spaced sample of `corpora`."""
    size_plan = SizePlan.parse(read_json(size_plan_path))
    stride = math.ceil(size_plan.corpus.pairs / _MAX_TOKENIZER_PAIRS)
    sides = list(zip(*islice(read_corpora(corpora, languages), 0, None, stride), strict=True))
    vocab_size = size_plan.vocab_size
    if options.joint:
        tokenizers = [train_tokenizer(sides[0] + sides[1], languages[1], vocab_size, options)] * 2
    else:
        tokenizers = [
            train_tokenizer(lines, language, vocab_size, options)
            for lines, language in zip(sides, languages, strict=True)
        ]
    for tokenizer, side in zip(tokenizers, _SIDES, strict=True):
        save_tokenizer(tokenizer, context.output_directory / side)


def copy_tokenizers(context: StageContext, model_directory: Path, languages: Languages) -> None:
    """Copy a model's tokenizers, swapping them if it translates in the opposite direction."""
    model_languages = read_model_config(model_directory).languages
    if (relation := compare_language_pairs(model_languages, languages)) == "unrelated":
        raise AntiphonError(
            f"{model_directory} has tokenizers for {' and '.join(model_languages)}, "
            f"not {' and '.join(languages)}."
        )
    model_sides = _SIDES if relation == "same" else _SIDES[::-1]
    for model_side, side in zip(model_sides, _SIDES, strict=True):
        copy_directory(model_directory / model_side, context.output_directory / side)


def tokenize_corpus(
    context: StageContext,
    corpus: Path,
    tokenizer_directory: Path,
    max_length: int,
    languages: Languages,
    augment: bool = False,
) -> None:
    """Write `corpus` as an `EncodedCorpus`, skipping pairs with over `max_length` tokens."""
    output_directory, tokenizers = context.output_directory, load_tokenizers(tokenizer_directory)
    open_pairs = partial(read_pairs, corpus, languages)
    variants = (
        pair
        for pair in (generate_variants(open_pairs) if augment else ())
        if not any(tokenizers[side].has_unknown_tokens(pair[side]) for side in (0, 1))
    )
    pair_count, skipped_count = encode_corpus(
        open_pairs(), tokenizers, max_length, output_directory, variants
    )
    write_json(output_directory / "counts.json", {"pairs": pair_count, "skipped": skipped_count})
    if skipped_count:
        log.warning(
            f"Skipped {skipped_count:,} of {pair_count + skipped_count:,} pairs with a side that "
            f"is empty or over {max_length:,} tokens."
        )
    if not pair_count:
        raise AntiphonError(
            f"Every pair has a side that is empty or over {max_length:,} tokens. Put one sentence "
            "on each line, or increase the limit with --set training.max_length=N."
        )


def compute_statistics(
    context: StageContext,
    splits: dict[str, list[Path]],
    tokenizer_directory: Path,
    languages: Languages,
) -> None:
    """Write each split's token counts to `statistics.json`. The first split is the training set."""
    source, target = load_tokenizers(tokenizer_directory)
    pairs = {name: read_corpora(corpora, languages) for name, corpora in splits.items()}
    statistics = compute_corpus_statistics(pairs, (source.encode, target.encode))
    write_json(context.output_directory / "statistics.json", statistics)


def load_tokenizers(directory: Path) -> tuple[Tokenizer, Tokenizer]:
    return load_tokenizer(directory / "source"), load_tokenizer(directory / "target")


def count_lines(path: Path) -> int:
    """Count the lines of a file, or of the corpus that a stage wrote with the prefix `path`."""
    file_path = path if path.is_file() else next(path.parent.glob(f"{path.name}.*"))
    return sum(map(len, read_line_blocks(file_path)))


def read_sources(corpus: Path, languages: Languages) -> Iterator[str]:
    return (source for source, _ in read_pairs(corpus, languages))


def read_targets(corpus: Path, languages: Languages) -> Iterator[str]:
    return (target for _, target in read_pairs(corpus, languages))
