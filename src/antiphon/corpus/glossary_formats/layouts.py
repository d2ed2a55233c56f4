"""Detection of the header of a glossary table, and of the role of each column."""

import re
from dataclasses import dataclass, field
from typing import Literal

from antiphon.corpus.formats import columns
from antiphon.corpus.formats.delimited import Row
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.review_status import normalize_label
from antiphon.corpus.glossary_formats.entries import is_dnt_marker, is_whole_string_marker
from antiphon.errors import AntiphonError
from antiphon.text.languages import get_language_names, score_language_match

ColumnRole = Literal["status", "flags", "dnt", "whole-string", "forbidden", "preferred", "fuzzy"]

_MAX_TITLE_ROWS, _SAMPLE_ROWS = 10, 200
_LANGUAGE_CODE = re.compile(r"[A-Za-z]{2}([-_][A-Za-z0-9]{2,4})?")
_ROLE_PATTERNS: dict[ColumnRole, str] = {
    "status": "((term|usage|administrative)-?)?status",
    "flags": "(weblate-|extra-)?flags?",
    "forbidden": "forbidden|deprecated|do-not-use",
    "preferred": "preferred",
    "fuzzy": "fuzzy",
}


@dataclass(frozen=True)
class TableLayout:
    first_row_index: int = 0
    header: list[str] = field(default_factory=list)
    term_columns: columns.Columns = (0, 1)
    language_columns: columns.Columns | None = None  # If each row names its own language pair.
    role_columns: dict[ColumnRole, int] = field(default_factory=dict)


def detect_layout(context: ReaderContext, rows: list[Row]) -> TableLayout:
    """Return the layout of `rows`. Without a header, the first two columns are the terms."""
    for index, (_, cells) in enumerate(rows[:_MAX_TITLE_ROWS]):
        if code_columns := _find_code_columns(rows[index : index + _SAMPLE_ROWS]):
            first, second, *_ = (column for column in range(4) if column not in code_columns)
            return TableLayout(index, [], (first, second), code_columns)
        # A corpus header ignores the word `Term`, but in a glossary it labels the source.
        labels = ["source" if cell.casefold() in ("term", "terms") else cell for cell in cells]
        try:
            term_columns = columns.find_by_labels(context, labels)
        except AntiphonError:
            raise _create_header_error(context, rows[index]) from None
        if term_columns:
            role_columns = _find_role_columns(context, cells, term_columns)
            language_columns = _find_language_columns(cells)
            return TableLayout(index + 1, cells, term_columns, language_columns, role_columns)
        # Only the first row after the title can be the header. Later, `source,target` is an entry.
        if sum(map(bool, cells)) > 1:
            names = {
                name
                for language in context.languages
                for name in (language.casefold(), *get_language_names(language))
            }
            if columns.is_language_header(context, cells) or names & set(map(str.casefold, cells)):
                raise _create_header_error(context, rows[index])
            break
    return TableLayout()


def _find_code_columns(rows: list[Row]) -> columns.Columns | None:
    """Find the two language columns of DeepL's headerless rows, as in `door,Tür,EN,DE`."""
    wide_rows = [cells for _, cells in rows if any(cells[3:])]
    if not wide_rows or wide_rows[0] is not rows[0][1]:
        return None
    code_columns = [
        column
        for column in range(4)
        if _LANGUAGE_CODE.fullmatch(wide_rows[0][column])
        and 2 * sum(bool(_LANGUAGE_CODE.fullmatch(row[column])) for row in wide_rows)
        > len(wide_rows)
    ]
    # A lone row such as `en,de,note,status` may instead be the header of narrower rows.
    if len(code_columns) != 2 or (len(wide_rows) == 1 and code_columns != [2, 3]):
        return None
    return code_columns[0], code_columns[1]


def _find_language_columns(header: list[str]) -> columns.Columns | None:
    labels = [re.sub("-?lang(uage)?(-code)?$", ":", normalize_label(cell)) for cell in header]
    has_both = "source:" in labels and "target:" in labels
    return (labels.index("source:"), labels.index("target:")) if has_both else None


def _find_role_columns(
    context: ReaderContext, header: list[str], term_columns: columns.Columns
) -> dict[ColumnRole, int]:
    """Find the columns that describe the target term, such as `Status` or `Status [de]`."""
    indices_by_role: dict[ColumnRole, list[int]] = {}
    for index, cell in enumerate(header):
        if index not in term_columns and (role := _find_role(cell, context.languages[1])):
            indices_by_role.setdefault(role, []).append(index)
    # A label that is repeated for each language describes the term column before it.
    return {
        role: next((index for index in indices if index > term_columns[1]), indices[0])
        for role, indices in indices_by_role.items()
    }


def _find_role(cell: str, target_language: str) -> ColumnRole | None:
    if is_dnt_marker(cell):
        return "dnt"
    if is_whole_string_marker(cell):
        return "whole-string"
    for role, pattern in _ROLE_PATTERNS.items():
        if match := re.search(rf"\b({pattern})\b", label := normalize_label(cell)):
            qualifier = (label[: match.start()] + label[match.end() :]).strip("-")
            if (
                qualifier in ("", "target")
                or qualifier in get_language_names(target_language)
                or score_language_match(target_language, qualifier)
            ):
                return role
    return None


def _create_header_error(context: ReaderContext, row: Row) -> AntiphonError:
    line_number, cells = row
    return context.create_error(
        line_number,
        f"the header {cells[:12]} does not have exactly one column for each of "
        f"{' and '.join(context.languages)}. Label them by language, or as source and target.",
    )
