"""`antiphon rerank`."""

from typing import Annotated

from cyclopts import Parameter

from antiphon.cli.arguments import Encoding, Nbest, Output, Tokenize
from antiphon.cli.outputs import check_output_file
from antiphon.errors import AntiphonError
from antiphon.files import STANDARD_STREAM, write_lines
from antiphon.text.languages import check_language
from antiphon.text.lines import to_single_line


def run_command(
    nbest: Nbest = STANDARD_STREAM,
    /,
    *,
    weights: str | None = None,
    oracle: list[str] | None = None,
    target: Annotated[str | None, Parameter(name="--to")] = None,
    tokenize: Tokenize = None,
    output: Output = STANDARD_STREAM,
    encoding: Encoding = "utf-8",
) -> None:
    """Select the best candidate of each sentence in an n-best list.

    Parameters
    ----------
    weights
        A weights file. Without this or --oracle, the list's total scores are used.
    oracle
        A reference file: select the candidates that score best against it. Repeatable.
    target
        The language of --oracle, such as en. By default it is inferred from the script.
    """
    from antiphon.reranking.moses_format import read_weights
    from antiphon.reranking.nbest import read_nbest, read_whole_nbest
    from antiphon.reranking.reranker import select_best_candidates

    if weights and oracle:
        raise AntiphonError("Provide --weights or --oracle, not both.")
    check_output_file(output, [nbest, weights, *(oracle or ())])
    if oracle:
        from antiphon.metrics.reading import read_parallel
        from antiphon.metrics.tokenizers import infer_tokenizer_language
        from antiphon.reranking.oracle import select_oracle_candidates

        nbest_lists = read_whole_nbest(nbest, encoding)
        references = read_parallel(oracle, len(nbest_lists), nbest, encoding)
        language = check_language(target) if target else infer_tokenizer_language(references[0])
        selected = select_oracle_candidates(nbest_lists, references, language, tokenize)
    else:
        feature_weights = read_weights(weights, encoding) if weights else None
        selected = select_best_candidates(read_nbest(nbest, encoding), feature_weights)
    write_lines(output, (to_single_line(candidate.text) for candidate in selected))
