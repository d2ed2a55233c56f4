"""`antiphon align`."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from antiphon.cli.arguments import Encoding, Output, SourceLanguage, TargetLanguage
from antiphon.cli.outputs import check_output_file
from antiphon.errors import AntiphonError
from antiphon.files import open_text_output
from antiphon.progress import log


def run_command(
    corpus: str,
    /,
    *,
    source: SourceLanguage,
    target: TargetLanguage,
    text: Literal["units", "words"] = "units",
    scores: bool = False,
    tokens: bool = False,
    threads: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=1024))] = None,
    encoding: Encoding = "utf-8",
    output: Output = "-",
) -> None:
    """Print word alignments as i-j links, one line per pair. i is the source index, from 0.

    Parameters
    ----------
    corpus
        A corpus prefix, SOURCE,TARGET paths, or one bilingual file.
    text
        units tokenizes raw text in any script; words splits pretokenized text on spaces.
    scores
        Add two columns: the per-token log-probability of the target and of the source.
    tokens
        Add two final columns: the source and target tokens that the links index.
    threads
        The number of CPU threads. Defaults to one per core.
    """
    from antiphon.corpus.alignment.aligner import Aligner
    from antiphon.corpus.alignment.encoding import MAX_TOKENS, TokenPair
    from antiphon.corpus.reading import check_rereadable, list_corpus_files, read_pairs
    from antiphon.runtime.config import count_available_cores
    from antiphon.text.units import split_on_spaces, units

    check_output_file(output, list_corpus_files(corpus, (source, target)))
    if tokens:
        check_rereadable(corpus, (source, target))
    tokenize = units if text == "units" else split_on_spaces
    pair_counts: list[int] = []

    def read_token_pairs() -> Iterator[TokenPair]:
        pair_count = 0
        for source_text, target_text in read_pairs(corpus, (source, target), encoding):
            yield tokenize(source_text), tokenize(target_text)
            pair_count += 1
        if pair_counts and pair_count != pair_counts[0]:
            raise AntiphonError(
                f"{corpus} is read twice, but had {pair_counts[0]:,} pairs and then "
                f"{pair_count:,}. Provide files instead of pipes."
            )
        pair_counts.append(pair_count)

    token_pairs, unaligned_count = read_token_pairs(), 0
    with open_text_output(output) as stream:
        for links, log_probs in Aligner.align_corpus(
            read_token_pairs, threads or count_available_cores()
        ):
            columns = [" ".join([f"{i}-{j}" for i, j in links])]
            if scores:
                columns += [f"{value:.4f}" for value in log_probs]
            if tokens:
                columns += map(_format_cell, next(token_pairs))
            stream.write("\t".join(columns) + "\n")
            unaligned_count += log_probs[0] == -math.inf
    if unaligned_count:
        log.warning(
            f"No links for {unaligned_count:,} of {pair_counts[0]:,} pairs, "
            f"because one side is empty or over {MAX_TOKENS:,} tokens."
        )


def _format_cell(tokens: Sequence[str]) -> str:
    """Join `tokens`, with a leading space if a spreadsheet would parse the text as a formula."""
    text = " ".join(tokens)
    return f" {text}" if text.startswith(tuple('=+-@"')) else text
