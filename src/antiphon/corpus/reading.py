"""Streaming readers and a writer for parallel corpora."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import lru_cache
from itertools import chain, islice, zip_longest
from pathlib import Path

from antiphon.catalogs.registry import FORMATS_BY_SUFFIX
from antiphon.corpus.formats.path_resolution import (
    check_distinct_languages,
    get_file_format,
    get_suffix,
    resolve_corpus,
)
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.errors import AntiphonError
from antiphon.files import (
    OutputTransaction,
    PathLike,
    batch_by_size,
    get_display_name,
    is_pipe,
    open_text_output,
    read_line_blocks,
    read_lines,
)
from antiphon.files.file_types import check_plain_text
from antiphon.progress import log
from antiphon.text.languages import Languages, Pair
from antiphon.text.lines import to_single_line

_CHUNK_CHARACTERS = 1 << 20
_PAIR_OVERHEAD_CHARACTERS = 128  # Accounts for the tuple and the string headers.
_LINE_BREAKS = [
    character for character in map(chr, range(0x2030)) if to_single_line(character) != character
]


def list_corpus_files(corpus: PathLike, languages: Languages) -> list[Path]:
    """Return the files of `corpus`: one per side, or one bilingual file."""
    return resolve_corpus(str(corpus), languages)[0]


def check_rereadable(corpus: PathLike, languages: Languages) -> None:
    """Raise `AntiphonError` if a file of `corpus` is a pipe, which can be read only once."""
    for path in filter(is_pipe, list_corpus_files(corpus, languages)):
        raise AntiphonError(
            f"This command reads {get_display_name(path)} several times; save the pipe to a file."
        )


def read_pairs(corpus: PathLike, languages: Languages, encoding: str = "utf-8") -> Iterator[Pair]:
    """Yield the pairs of `corpus` in order. Tabs and line breaks in a sentence become spaces."""
    paths, columns = resolve_corpus(str(corpus), languages)
    contexts = [ReaderContext(path, languages, encoding, columns) for path in paths]
    if len(contexts) == 2:
        yield from _read_parallel_files(*contexts)
    else:
        for source, target in _read_bilingual_file(contexts[0]):
            yield to_single_line(source).strip(" "), to_single_line(target).strip(" ")
    for context in contexts:
        if skipped := context.describe_skips():
            _log_once(f"{context.name}: skipped {skipped}.")


def read_corpora(
    corpora: Iterable[PathLike], languages: Languages, encoding: str = "utf-8"
) -> Iterator[Pair]:
    """Yield the pairs of all `corpora`, concatenated."""
    return chain.from_iterable(read_pairs(corpus, languages, encoding) for corpus in corpora)


def chunk_pairs(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    """Group `pairs` into lists of about `_CHUNK_CHARACTERS` characters: a few thousand pairs."""
    return batch_by_size(
        pairs,
        lambda pair: len(pair[0]) + len(pair[1]) + _PAIR_OVERHEAD_CHARACTERS,
        _CHUNK_CHARACTERS,
    )


@lru_cache(maxsize=64)
def _log_once(message: str) -> None:
    """Log `message` only once, since a command may read the same corpus several times."""
    log.info(message)


def _read_parallel_files(source: ReaderContext, target: ReaderContext) -> Iterator[Pair]:
    formats = {get_file_format(source.path), get_file_format(target.path)}
    if formats == {"sgml"}:
        from antiphon.corpus.formats.sgml import read_sgml

        return read_sgml(source, target)
    if all(get_suffix(side.path) in FORMATS_BY_SUFFIX for side in (source, target)):
        from antiphon.corpus.formats.catalogs import read_catalog_pairs

        pairs = read_catalog_pairs(source, target)
        return (
            (to_single_line(left).strip(), to_single_line(right).strip()) for left, right in pairs
        )
    if formats != {None}:
        raise AntiphonError(
            f"{source.name} and {target.name} must both be plain text, both SGML or both string "
            "catalogs. A table, TMX, XLIFF or PO file contains both sides; pass it alone."
        )
    check_plain_text(source.path)
    check_plain_text(target.path)
    return _read_plain_text(source, target)


def _read_plain_text(source: ReaderContext, target: ReaderContext) -> Iterator[Pair]:
    sides = source, target
    pairs = zip_longest(*(chain.from_iterable(_read_single_line_blocks(side)) for side in sides))
    for index, pair in enumerate(pairs):
        if pair[0] is not None and pair[1] is not None:
            yield pair[0], pair[1]
            continue
        # Count the remaining lines of the longer file, keyed by whether they contain text.
        surplus = Counter(
            bool((left or right or "").strip()) for left, right in chain([pair], pairs)
        )
        longer = target if pair[0] is None else source
        if surplus[True]:
            line_counts = [index + surplus.total() * (side is longer) for side in sides]
            raise AntiphonError(
                f"{source.name} has {line_counts[0]:,} lines but {target.name} has "
                f"{line_counts[1]:,}. Line k of one file must translate line k of the other."
            )
        for _ in range(surplus[False]):
            longer.record_skip(index + 1, "empty lines at the end")


def _read_single_line_blocks(context: ReaderContext) -> Iterator[list[str]]:
    for lines in read_line_blocks(context.path, context.encoding):
        # Breaks inside lines are rare, and checking a whole block is much faster.
        text = "".join(lines)
        has_breaks = any(character in text for character in _LINE_BREAKS)
        yield list(map(to_single_line, lines)) if has_breaks else lines


def _read_bilingual_file(context: ReaderContext) -> Iterator[Pair]:
    file_format = get_file_format(context.path)
    if context.columns and file_format in ("xml", "po"):
        raise AntiphonError(f"{context.name} has no columns to select; remove the part after #.")
    if file_format == "sgml":
        raise AntiphonError(
            f"{context.name} contains only one side. Pass both, as SOURCE.sgm,REFERENCE.sgm."
        )
    if file_format == "catalog":
        raise AntiphonError(
            f"{context.name} contains only one language. Pass both catalogs, as SOURCE,TARGET."
        )
    if file_format == "xcstrings":
        from antiphon.corpus.formats.catalogs import read_xcstrings_pairs

        return read_xcstrings_pairs(context)
    if file_format == "xml":
        from antiphon.corpus.formats.xml_corpora import read_xml_corpus

        return read_xml_corpus(context)
    if file_format == "po":
        from antiphon.corpus.formats.po import read_po_pairs

        return read_po_pairs(context)
    from antiphon.corpus.formats import delimited, jsonl

    lines = read_lines(context.path, context.encoding)
    head = list(islice(lines, 1))
    lines = chain(head, lines)
    if file_format in ("json", "jsonl") or (not file_format and "".join(head).startswith('{"')):
        return jsonl.read_records(context, lines, may_be_document=file_format == "json")
    is_table = file_format or context.columns
    delimiters = delimited.TABLE_DELIMITERS if is_table else delimited.PLAIN_TEXT_DELIMITERS
    return delimited.read_table(context, lines, delimiters)


def list_side_paths(prefix: PathLike, languages: Languages) -> list[Path]:
    """Return the files to which `write_pairs` writes the corpus `prefix`."""
    return [Path(f"{prefix}.{language}") for language in languages]


def write_pairs(
    prefix: PathLike,
    languages: Languages,
    pairs: Iterable[Pair],
    transaction: OutputTransaction | None = None,
) -> int:
    """Write `pairs` to one file `PREFIX.LANGUAGE` per side, and return the number of pairs.

    Both files are renamed together, as part of `transaction` if it is provided.
    """
    check_distinct_languages(languages)
    pair_count = 0
    source_path, target_path = list_side_paths(prefix, languages)
    with (
        nullcontext(transaction) if transaction else OutputTransaction() as active_transaction,
        open_text_output(source_path, transaction=active_transaction) as source_stream,
        open_text_output(target_path, transaction=active_transaction) as target_stream,
    ):
        streams = source_stream, target_stream
        for chunk in chunk_pairs(pairs):
            for stream, lines in zip(streams, zip(*chunk, strict=True), strict=True):
                text = "\n".join(lines)
                if text.count("\n") >= len(lines):  # An embedded LF would misalign later pairs.
                    text = "\n".join(map(to_single_line, lines))
                stream.write(f"{text}\n")
            pair_count += len(chunk)
    return pair_count
