"""Reading a glossary file of any format."""

from collections.abc import Iterable
from pathlib import Path

from antiphon.corpus.formats.path_resolution import get_file_format
from antiphon.corpus.formats.po import read_po_units
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.xml_corpora import read_xliff_units
from antiphon.corpus.formats.xml_stream import read_root_name
from antiphon.corpus.glossary_formats import tables, tbx
from antiphon.corpus.glossary_formats.entries import TermEntry, apply_flags
from antiphon.corpus.reading import read_pairs
from antiphon.errors import AntiphonError
from antiphon.files import PathLike
from antiphon.files.file_types import DOCUMENT_SUFFIXES, RESOURCE_SUFFIXES, get_format_suffix
from antiphon.progress import log
from antiphon.text.glossary import Glossary
from antiphon.text.languages import Languages


def read_glossary(path: PathLike, languages: Languages, encoding: str = "utf-8") -> Glossary:
    """Read the terms in `path` for `languages` (source, target).

    In a table, the header selects the two columns; without a header, they are the first two.
    """
    context = ReaderContext(Path(path), languages, encoding)
    entries = [entry for entry in _read_entries(context) if entry.source and entry.target]
    entries.sort(key=lambda entry: entry.status != "preferred")
    forbidden = {entry[:2]: None for entry in entries if entry.status == "forbidden"}
    accepted = [
        entry for entry in entries if entry.status != "unreviewed" and entry[:2] not in forbidden
    ]
    glossary = Glossary(
        (entry[:2] for entry in accepted if not entry.is_whole_string),
        forbidden=iter(forbidden),
        whole_string=(entry[:2] for entry in accepted if entry.is_whole_string),
    )
    if unreviewed_count := sum(entry.status == "unreviewed" for entry in entries):
        log.warning(f"{context.name}: skipped unreviewed terms: {unreviewed_count:,}.")
    if not glossary:
        raise AntiphonError(
            f"{context.name} has no terms from {languages[0]} to {languages[1]}. Write one source "
            "term and one target term per row."
        )
    if skipped := context.describe_skips():
        log.warning(f"{context.name}: skipped {skipped}.")
    return glossary


def _read_entries(context: ReaderContext) -> Iterable[TermEntry]:
    suffix, file_format = get_format_suffix(context.path), get_file_format(context.path)
    if suffix in (".xlsx", ".xlsm"):
        return tables.read_workbook_entries(context)
    if suffix == ".tbx" or file_format == "xml":
        file_format = read_root_name(context)
    if file_format in tbx.ROOT_NAMES:
        return tbx.read_tbx_entries(context)
    if file_format in ("po", "xliff"):
        units = read_po_units(context) if file_format == "po" else read_xliff_units(context)
        return (
            apply_flags(
                TermEntry(
                    unit.source, unit.target, "admitted" if unit.is_reviewed else "unreviewed"
                ),
                unit.flags,
            )
            for unit in units
        )
    if file_format in ("tmx", "json", "jsonl"):
        pairs = read_pairs(context.path, context.languages, context.encoding)
        return (TermEntry(*pair) for pair in pairs)
    if suffix in DOCUMENT_SUFFIXES | RESOURCE_SUFFIXES | {".numbers"}:
        raise AntiphonError(
            f'{context.name} has an unsupported format. Export it as TBX, XLSX or "CSV UTF-8".'
        )
    return tables.read_text_table_entries(context)
