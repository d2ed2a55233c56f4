"""`antiphon score`."""

from collections import deque
from functools import partial

from antiphon.cli.arguments import Encoding, Output
from antiphon.cli.outputs import check_output_file
from antiphon.cli.runtime_arguments import ModelDirectories, RuntimeArguments
from antiphon.corpus.reading import chunk_pairs, list_corpus_files, read_pairs
from antiphon.files import STANDARD_STREAM, is_pipe, open_text_output


def run_command(
    model: ModelDirectories,
    /,
    *,
    corpus: str,
    output: Output = STANDARD_STREAM,
    encoding: Encoding = "utf-8",
    runtime: RuntimeArguments = None,
) -> None:
    """Print each pair's log-probability, summed over the target tokens including EOS.

    Parameters
    ----------
    corpus
        A corpus prefix, SOURCE,TARGET paths, or one bilingual file.
    """
    from antiphon.system.serialization import load

    system = load(model, **dict(runtime or {}))
    read_corpus = partial(read_pairs, corpus, system.languages, encoding)
    check_output_file(output, files := list_corpus_files(corpus, system.languages))
    if not any(map(is_pipe, files)):
        deque(read_corpus(), maxlen=0)  # Validate the entire input before scoring.
    with open_text_output(output) as stream:
        for pairs in chunk_pairs(read_corpus()):
            sources, targets = zip(*pairs, strict=True)
            stream.writelines(f"{score:.6f}\n" for score in system.score(sources, targets))
