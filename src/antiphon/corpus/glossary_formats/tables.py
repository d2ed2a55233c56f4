"""Reader for glossaries in CSV, TSV and XLSX tables."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import regex

from antiphon.corpus.formats.delimited import Row, detect_delimiter, read_rows
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.review_status import TRUE_VALUES
from antiphon.corpus.glossary_formats.entries import (
    TermEntry,
    apply_flags,
    find_status,
    is_dnt_marker,
    is_whole_string_marker,
    parse_status,
)
from antiphon.corpus.glossary_formats.layouts import ColumnRole, TableLayout, detect_layout
from antiphon.corpus.glossary_formats.workbooks import read_sheets
from antiphon.errors import AntiphonError
from antiphon.files import read_text
from antiphon.progress import log
from antiphon.text.languages import score_language_match

_DELIMITERS = ("\t", ",", ";", "|")
_SAMPLE_ROWS = 200
_FALSE_VALUES = {"", "no", "n", "false", "0", "-", "nein", "falsch", "non", "faux", "いいえ", "否"}
_BOOLEAN_ROLES: tuple[ColumnRole, ...] = ("dnt", "whole-string", "forbidden", "preferred", "fuzzy")
# A semicolon, unless it ends an entity, or a vertical bar.
_SYNONYM_SEPARATOR = regex.compile(r"(?<!&#?\w{1,10});|[；|]")
_GRAMMAR_LABEL = (
    r"(?:[mfnv]|nt|pl|sg|adj|adv|vb|masc|fem|neut|noun|verb|adjective|adverb|plural)\.?"
)
_GRAMMAR_NOTE = regex.compile(
    rf"(?i)(?<=\S)\s++(?:\({_GRAMMAR_LABEL}(?:[,/ ]+{_GRAMMAR_LABEL})*\)"
    rf"|\[{_GRAMMAR_LABEL}\]|\{{(?:[mf]|pl)\}})$"
)


def read_text_table_entries(context: ReaderContext) -> Iterator[TermEntry]:
    """Yield the entries of a CSV or TSV file."""
    text = read_text(context.path, context.encoding).replace("\ufeff", "")
    lines = regex.split(r"(?<!\r)\r*+\n|\r", text)
    delimiter = detect_delimiter(lines[:_SAMPLE_ROWS], _DELIMITERS)
    if delimiter is None and text.strip():
        raise _create_single_column_error(context)
    stripped_rows = (
        (line_number, [cell.rstrip("\0").strip() for cell in cells])
        for line_number, cells in read_rows(context, iter(lines), delimiter or ",")
    )
    rows = [row for row in stripped_rows if any(row[1])]
    return _read_entries(context, rows, detect_layout(context, rows), delimiter)


def read_workbook_entries(context: ReaderContext) -> Iterator[TermEntry]:
    """Yield the entries of each sheet that has a header, or else those of the only sheet."""
    sheets, errors = read_sheets(context), []
    tables = []
    for title, rows in sheets.items():
        sheet_context = replace(context, path=Path(f"{context.path}, sheet {title!r}"))
        try:
            layout = detect_layout(sheet_context, rows)
        except AntiphonError as error:
            errors.append(error)
            continue
        if len(sheets) == 1 and all(len(cells) == 1 for _, cells in rows):
            raise _create_single_column_error(context)
        if layout.header or len(sheets) == 1:
            tables.append((title, sheet_context, rows, layout))
    if sheets and not tables:
        raise next(iter(errors), None) or AntiphonError(
            f"None of the sheets {list(sheets)} of {context.name} has a header. Label the term "
            "columns by language, or as source and target."
        )
    if skipped_titles := sorted(set(sheets) - {title for title, *_ in tables}):
        log.warning(f"{context.name}: skipped sheets with no matching header: {skipped_titles}.")
    for _, sheet_context, rows, layout in tables:
        yield from _read_entries(sheet_context, rows, layout, None)


def _create_single_column_error(context: ReaderContext) -> AntiphonError:
    return AntiphonError(
        f"{context.name} has one column. Add a column with each target term, "
        "or DNT for a term that must not be translated."
    )


def _read_entries(
    context: ReaderContext, rows: list[Row], layout: TableLayout, delimiter: str | None
) -> Iterator[TermEntry]:
    column_count = len(layout.header) or min(
        (len(cells) for _, cells in rows if len(cells) > 1), default=2
    )
    for line_number, cells in rows[layout.first_row_index :]:
        if cells == layout.header:
            continue
        if not _has_requested_languages(context, layout, cells):
            context.record_skip(line_number, "rows for another language pair")
            continue
        term, target = (_get_cell(cells, index) for index in layout.term_columns)
        for cell in (term, target):
            if delimiter and "\n" in cell and delimiter in cell:
                raise context.create_error(
                    line_number,
                    f"the quoted term {cell[:40]!r} ends on line {line_number + cell.count('\n')}"
                    '. Remove the stray quotation marks, or write each as "" in a quoted cell.',
                )
        has_dnt_marker = any(is_dnt_marker(cell) for cell in cells if cell != term)
        surplus_cells = [cell for cell in cells[column_count:] if not _is_marker(cell)]
        # Terms contain no tabs, so an extra tab-delimited cell is a comment, as in OmegaT.
        is_ambiguous = delimiter not in (None, "\t") and not layout.language_columns
        if any(surplus_cells) and is_ambiguous and not has_dnt_marker:
            raise context.create_error(
                line_number,
                f"{len(cells)} cells where {column_count} were expected, in {cells[:6]}. "
                "Quote any term that contains the delimiter.",
            )
        entry = TermEntry(term, term if has_dnt_marker else target)
        entry = _apply_other_cells(context, line_number, entry, cells, layout)
        if entry.source and entry.target:
            yield from _split_synonyms(entry)
        else:
            context.record_skip(
                line_number, "rows with only one term (write DNT to leave a term untranslated)"
            )


def _get_cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""


def _is_marker(cell: str) -> bool:
    """Return whether `cell` describes its entry even in a column without a label."""
    return is_whole_string_marker(cell) or find_status(cell) in ("forbidden", "preferred")


def _has_requested_languages(context: ReaderContext, layout: TableLayout, cells: list[str]) -> bool:
    return all(
        not (code := _get_cell(cells, index)) or score_language_match(language, code)
        for language, index in zip(context.languages, layout.language_columns or (), strict=False)
    )


def _apply_other_cells(
    context: ReaderContext,
    line_number: int,
    entry: TermEntry,
    cells: list[str],
    layout: TableLayout,
) -> TermEntry:
    """Return `entry` with the status and flags that the rest of its row gives it."""
    values = {role: _get_cell(cells, index) for role, index in layout.role_columns.items()}
    markers: list[str] = [values.get("status", "")]
    for role in _BOOLEAN_ROLES:
        if (value := values.get(role, "").casefold()) in TRUE_VALUES:
            markers.append(role)
        elif value not in _FALSE_VALUES:
            label = layout.header[layout.role_columns[role]]
            raise context.create_error(
                line_number,
                f"invalid value {values[role]!r} in the column {label!r}. Write yes or no.",
            )
    if not layout.header:
        markers += filter(_is_marker, cells[2:])
    if any(map(is_dnt_marker, markers)):
        entry = entry._replace(target=entry.source)
    statuses = [
        text for text in markers if not (is_dnt_marker(text) or is_whole_string_marker(text))
    ]
    entry = entry._replace(
        status=parse_status(context, line_number, statuses),
        is_whole_string=any(map(is_whole_string_marker, markers)),
    )
    return apply_flags(entry, values.get("flags", ""))


def _split_synonyms(entry: TermEntry) -> Iterator[TermEntry]:
    """Yield an entry per synonym, as in `Chronik; Verlauf`, without notes such as `(f.)`."""
    sides = [_SYNONYM_SEPARATOR.split(cell) for cell in (entry.source, entry.target)]
    if min(map(len, sides)) > 1:  # The separator is translated, so it is part of the terms.
        sides = [[entry.source], [entry.target]]
    sources, targets = ([_GRAMMAR_NOTE.sub("", term.strip()) for term in side] for side in sides)
    for source in sources:
        for target in targets:
            yield entry._replace(source=source, target=target)
