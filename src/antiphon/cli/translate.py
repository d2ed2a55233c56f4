"""`antiphon translate`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from antiphon.cli.arguments import Encoding, Output
from antiphon.cli.outputs import check_output_file
from antiphon.cli.reporting import (
    ReportPath,
    create_report,
    finish_report,
    list_line_entries,
    record_entries,
)
from antiphon.cli.runtime_arguments import Input, ModelDirectories, RuntimeArguments
from antiphon.cli.translate_directory import check_no_failures, compute_fingerprint
from antiphon.documents.formats.registry import (
    check_overwrite_allowed,
    detect_format,
    get_format,
    get_suffix,
    is_bilingual,
)
from antiphon.documents.formats.unsupported import check_supported
from antiphon.documents.review import list_report_entries
from antiphon.errors import AntiphonError
from antiphon.files import (
    STANDARD_STREAM,
    check_readable,
    get_display_name,
    open_text_output,
    read_bytes,
    read_line_batches,
)
from antiphon.files.file_types import check_plain_text
from antiphon.progress import log
from antiphon.reranking.candidates import Candidate
from antiphon.reranking.nbest import format_nbest_lines
from antiphon.text.annotated_text import attach_memory

# Offloaded ensembles are reloaded for each chunk, so wait this long for a pipe to fill one.
_OFFLOAD_READ_TIMEOUT_SECONDS = 1.0
_DIRECTORY_BATCH_SIZE = 1000  # Sentences between updates of the progress bar.
# The options that cannot change a translation, so that a directory's rerun ignores them.
_UNHASHED_OPTIONS = (
    "system",
    "then",
    "input",
    "output",
    "report",
    "document",
    "glossary",
    "memory",
    "swap",
)


def run_command(
    system: ModelDirectories,
    /,
    *,
    input: Input = STANDARD_STREAM,
    output: Output = STANDARD_STREAM,
    report: ReportPath = None,
    then: Path | None = None,
    document: bool = False,
    format: str | None = None,
    glossary: str | None = None,
    protect: list[str] | None = None,
    memory: list[str] | None = None,
    fuzzy: bool = False,
    beam: int | None = None,
    nbest: int | None = None,
    length_penalty: float | None = None,
    sample: int | None = None,
    seed: int | None = None,
    screening: Annotated[bool | None, Parameter(negative="--no-screening")] = None,
    swap: Annotated[bool | None, Parameter(negative="--no-swap")] = None,
    encoding: Encoding = "utf-8",
    runtime: RuntimeArguments = None,
) -> None:
    """Translate text with one sentence per line, a document, or a directory of documents.

    The suffix of --input selects its format. In plain text, each input line produces one output
    line. Tags, placeholders, inline code, URLs, email addresses and emoji are preserved.

    Parameters
    ----------
    then
        A second system, which translates the output of the first: a pivot.
    document
        Read plain text or standard input as a document, whose paragraphs can span lines.
    format
        The format, such as md or html, if the suffix does not identify it. `lines` forces one
        sentence per line. For a directory, only files of this format are translated.
    glossary
        A CSV, TSV, XLSX or TBX file of terms. The target DNT leaves a term untranslated.
    protect
        A regular expression whose matches are copied like placeholders. Repeatable.
    memory
        A translation memory, such as a TMX or PO file, whose matches are reused. Repeatable;
        later ones take precedence.
    fuzzy
        Flag a PO file's machine translations as fuzzy instead of adding a comment. msgfmt omits
        them until they are reviewed.
    beam
        The beam size. Defaults to the system's setting, or 5.
    nbest
        Write this many candidates per line, as a Moses n-best list.
    length_penalty
        Search ranks hypotheses by log-probability divided by length to this power. Defaults to 1.
    sample
        Use top-k sampling with this k instead of beam search.
    seed
        The random seed for sampling.
    screening
        Use a model's vocabulary shortlist, and a system's cascade. Enabled by default.
    swap
        Keep one of a system's ensembles in memory at a time. By default, only if not all fit.
    """
    options = {name: value for name, value in locals().items() if name not in _UNHASHED_OPTIONS}
    is_directory = input != STANDARD_STREAM and Path(input).is_dir()
    document = is_directory or _is_document(input, format, document)
    if fuzzy and not document:
        raise AntiphonError("--fuzzy requires a PO file. For standard input, add --format po.")
    if nbest is not None and (document or memory):
        option = "a document" if document else "--memory"
        raise AntiphonError(
            f"--nbest cannot be combined with {option}, which has one translation per sentence."
        )
    if is_directory:
        from antiphon.documents.directories import check_directories

        check_directories(Path(input), Path(output))
    else:
        is_in_place_allowed = document and is_bilingual(input, format)
        check_output_file(
            output, [glossary, None if is_in_place_allowed else input], is_document=document
        )
        check_overwrite_allowed(output, input)
    review = create_report(report, [input, output])
    if not document:  # A document may declare its own encoding.
        check_readable(input, encoding)
    from antiphon.corpus.glossaries import read_glossary
    from antiphon.corpus.memories import read_memory
    from antiphon.corpus.reading import list_corpus_files
    from antiphon.system.pivoting import PivotSystem
    from antiphon.system.serialization import load, resolve_system_directory

    load_options: dict[str, Any] = {"swap": swap, "protect": protect or (), **dict(runtime or {})}
    first_leg = load(system, **load_options)
    translator = PivotSystem(first_leg, load(then, **load_options)) if then else first_leg
    languages = translator.languages
    memory_paths = [
        path for corpus in memory or () for path in list_corpus_files(corpus, languages)
    ]
    if not is_directory:
        check_output_file(output, memory_paths, is_document=document)
    glossary_terms = None if glossary is None else read_glossary(glossary, languages, encoding)
    translation_memory = read_memory(memory or (), languages, encoding)
    search_options: dict[str, Any] = {
        "glossary": glossary_terms,
        "beam": beam,
        "length_penalty": length_penalty,
        "sample": sample,
        "seed": seed,
        "screening": screening,
    }

    def translate(sources: list[str]) -> list[Candidate]:
        # A document looks up its own matches, but a prompt also shows similar entries.
        texts = [attach_memory(source, translation_memory) for source in sources]
        return translator.find_best_candidates(texts, **search_options)

    # Validate the options before blocking on input.
    translator.candidates([], nbest, **search_options)
    if is_directory:
        from antiphon.documents.directories import format_file_counts, translate_directory

        options["runtime"] = runtime and (runtime.device, runtime.precision)
        paths = [*map(resolve_system_directory, [*system, then] if then else system), *memory_paths]
        results = translate_directory(
            input,
            output,
            translate,
            languages,
            format,
            encoding,
            memory=translation_memory,
            fuzzy=fuzzy,
            fingerprint=compute_fingerprint([glossary, *paths], options),
            batch_size=translator.get_chunk_size(beam)
            if translator.is_offloaded
            else _DIRECTORY_BATCH_SIZE,
            on_entries=partial(record_entries, review),
        )
        log.info(format_file_counts(results))
        finish_report(review, languages, translation_memory)
        check_no_failures(results)
        return
    if document:
        from antiphon.documents.translating import translate_file

        result = translate_file(
            input,
            output,
            translate,
            languages,
            format,
            encoding,
            memory=translation_memory,
            fuzzy=fuzzy,
        )
        record_entries(review, list_report_entries(get_display_name(input), result.translations))
        finish_report(review, languages, translation_memory)
        return
    with open_text_output(output) as stream:
        beam_size = max(beam or translator.search.beam_size, nbest or 1)
        chunk_size = translator.get_chunk_size(beam_size)
        timeout_seconds = _OFFLOAD_READ_TIMEOUT_SECONDS if translator.is_offloaded else 0
        line_count = 0
        for sources in read_line_batches(input, encoding, chunk_size, timeout_seconds):
            if nbest is None:
                best = translator.find_best_candidates(
                    sources, memory=translation_memory, **search_options
                )
                lines = [candidate.text for candidate in best]
            else:
                nbest_lists = translator.candidates(sources, nbest, **search_options)
                best = [candidates[0] for candidates in nbest_lists]
                lines = [
                    line
                    for index, candidates in enumerate(nbest_lists, line_count)
                    for line in format_nbest_lines(index, candidates)
                ]
            stream.writelines(f"{line}\n" for line in lines)
            stream.flush()
            record_entries(
                review, list_line_entries(get_display_name(input), sources, best, line_count)
            )
            line_count += len(sources)
    finish_report(review, languages, translation_memory)


def _is_document(input: str, format: str | None, is_requested: bool) -> bool:
    """Decide between a document and lines. Raise an error for a structured file of no format."""
    if format:
        return get_format(format).name != "lines"
    spec = detect_format(get_suffix(input))
    if spec is None and Path(input).is_file():
        check_supported(input, next(read_bytes(input), b""))
    if is_requested or (spec and spec.name != "text"):
        return True
    try:
        check_plain_text(input)
    except AntiphonError as error:
        if not Path(input).is_file():
            raise
        raise AntiphonError(
            f"{error} Or specify its --format; `--format lines` forces lines."
        ) from error
    return False
