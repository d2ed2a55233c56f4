"""`antiphon rescore`."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain, zip_longest
from typing import Annotated

from cyclopts import Parameter

from antiphon.cli.arguments import Encoding, Nbest, Output
from antiphon.cli.outputs import check_output_file
from antiphon.cli.runtime_arguments import Features, RuntimeArguments, parse_feature_ensembles
from antiphon.errors import AntiphonError
from antiphon.files import STANDARD_STREAM, get_display_name, is_pipe, read_lines, write_lines
from antiphon.files.file_types import check_plain_text
from antiphon.reranking.candidates import Candidate
from antiphon.reranking.nbest import format_nbest_lines, read_nbest
from antiphon.runtime.config import Runtime


def run_command(
    nbest: Nbest = STANDARD_STREAM,
    /,
    *,
    source: str,
    feature: Features,
    source_language: Annotated[str | None, Parameter(name="--from")] = None,
    per_token: bool = False,
    output: Output = STANDARD_STREAM,
    encoding: Encoding = "utf-8",
    runtime: RuntimeArguments = None,
) -> None:
    """Add model scores to a Moses or Marian n-best list as features.

    Parameters
    ----------
    source
        The source sentences of the n-best list.
    source_language
        The language of --source, used to recognize target-to-source models. By default it is
        inferred from the direction in which the first model scores the pairs higher.
    per_token
        Divide each log-probability by its token count.
    """
    if nbest == source == STANDARD_STREAM:
        raise AntiphonError("The n-best list and --source are both standard input. Name a file.")
    check_output_file(output, [source])  # The n-best list may be updated in place.
    check_plain_text(source)
    model_directories = parse_feature_ensembles(feature)
    read_entries = partial(_zip_entries, nbest, source, encoding)
    if not is_pipe(nbest) and not is_pipe(source):
        deque(read_entries(), maxlen=0)  # Validate the entire input before scoring.
    from antiphon.system.model_loading import load_scorers
    from antiphon.system.rescoring import rescore_nbest_lists

    scorers = load_scorers(model_directories, runtime or Runtime())
    nbest_lists = rescore_nbest_lists(scorers, read_entries(), source_language, per_token)
    write_lines(
        output, chain.from_iterable(format_nbest_lines(*pair) for pair in enumerate(nbest_lists))
    )


def _zip_entries(nbest: str, source: str, encoding: str) -> Iterator[tuple[str, list[Candidate]]]:
    line_count = list_count = 0
    for line, candidates in zip_longest(read_lines(source, encoding), read_nbest(nbest, encoding)):
        line_count += line is not None
        list_count += candidates is not None
        if line_count == list_count:
            yield line, candidates
    if line_count != list_count or not list_count:
        raise AntiphonError(
            f"{get_display_name(nbest)} has candidates for {list_count:,} sentences, "
            f"but --source {source} has {line_count:,} lines. Provide the list's source file."
        )
