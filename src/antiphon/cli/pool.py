"""`antiphon pool`."""

from typing import Annotated

from cyclopts import Parameter

from antiphon.cli.arguments import Encoding, Output, TargetLanguage, Tokenize
from antiphon.cli.outputs import check_output_file
from antiphon.errors import AntiphonError
from antiphon.files import STANDARD_STREAM, write_lines

MAX_SYSTEMS = 200


def run_command(
    *outputs: str,
    target: TargetLanguage,
    splices: Annotated[bool, Parameter(negative="--no-splices")] = True,
    tokenize: Tokenize = None,
    output: Output = STANDARD_STREAM,
    encoding: Encoding = "utf-8",
) -> None:
    """Combine several systems' output files into one n-best list with agreement features.

    Parameters
    ----------
    outputs
        One translation of the same text from each system. Keep their order for dev and test.
    splices
        Add candidates that combine parts of several outputs.
    """
    from antiphon.metrics.reading import read_parallel, read_sentences
    from antiphon.metrics.tokenizers import get_metric_tokenizer
    from antiphon.reranking.nbest import format_nbest_lines
    from antiphon.reranking.pooling import pool_outputs

    if not 2 <= len(outputs) <= MAX_SYSTEMS:
        raise AntiphonError(f"pool needs 2 to {MAX_SYSTEMS} output files, but got {len(outputs)}.")
    check_output_file(output, outputs)
    tokenizer = get_metric_tokenizer(target, tokenize)
    first = read_sentences(outputs[0], encoding)
    systems = [first, *read_parallel(outputs[1:], len(first), outputs[0], encoding)]
    nbest_lists = (
        pool_outputs(texts, tokenizer, splices=splices) for texts in zip(*systems, strict=True)
    )
    lines = (
        line
        for sentence_id, candidates in enumerate(nbest_lists)
        for line in format_nbest_lines(sentence_id, candidates)
    )
    write_lines(output, lines)
