"""`antiphon split`."""

from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from antiphon.cli.arguments import Corpus, Encoding, SourceLanguage, TargetLanguage
from antiphon.cli.outputs import claim_derived_outputs
from antiphon.corpus.reading import (
    check_rereadable,
    list_corpus_files,
    list_side_paths,
    read_pairs,
    write_pairs,
)
from antiphon.corpus.splitting import DEFAULT_HELD_OUT_SIZE, limit_held_out_size, split_off
from antiphon.errors import AntiphonError
from antiphon.progress import log

_SPLIT_NAMES = ("train", "dev", "test")


def run_command(
    corpus: Corpus,
    /,
    *,
    source: SourceLanguage,
    target: TargetLanguage,
    out: Path,
    held_out: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Split a corpus into OUT/train, OUT/dev and OUT/test, with no sentence in two splits.

    Parameters
    ----------
    out
        The output directory.
    held_out
        The number of pairs in each of dev and test. Defaults to 1,000, or 5% of a small corpus.
    """
    languages = source, target
    check_rereadable(corpus, languages)
    outputs = [path for name in _SPLIT_NAMES for path in list_side_paths(out / name, languages)]
    inputs = list_corpus_files(corpus, languages)
    manifest = claim_derived_outputs(out / "split", outputs, "split", inputs)

    pairs = partial(read_pairs, corpus, languages, encoding)
    split_size = held_out or limit_held_out_size(pairs(), DEFAULT_HELD_OUT_SIZE)
    train, (dev, test) = split_off(pairs, [split_size, split_size])
    if len(dev) < (held_out or 1) or (first_pair := next(train, None)) is None:
        raise AntiphonError(
            f"{corpus} has too few distinct pairs to hold out {split_size or 1:,} each for dev "
            "and test and train on the rest. Provide more pairs or a smaller --held-out."
        )
    splits = zip(_SPLIT_NAMES, (chain([first_pair], train), dev, test), strict=True)
    with manifest.open_transaction() as transaction:
        pair_counts = {
            name: write_pairs(out / name, languages, split_pairs, transaction)
            for name, split_pairs in splits
        }
    for name, pair_count in pair_counts.items():
        log.info(f"Wrote {pair_count:,} pairs to {out / name}.")
