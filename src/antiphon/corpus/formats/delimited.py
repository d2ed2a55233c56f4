"""Reader for TSV and CSV, with detection of the delimiter, quoting, title rows and header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from antiphon.corpus.formats import columns
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.review_status import is_review_label, is_unreviewed_value
from antiphon.errors import AntiphonError
from antiphon.text.languages import Pair

Row = tuple[int, list[str]]  # The number of the row's first line, and its cells.

TABLE_DELIMITERS = ("\t", ",", ";", " ||| ", "|")
# A file without a table suffix may be monolingual text, in which commas are not delimiters.
PLAIN_TEXT_DELIMITERS = ("\t", " ||| ")

_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 10
_LOOKAHEAD_LINES = 2000
_MIN_ENCLOSED_ROWS = 5
_QUOTED_CELL = '"(?:[^"]|"")*+"'


def read_table(
    context: ReaderContext, lines: Iterator[str], delimiters: Sequence[str]
) -> Iterator[Pair]:
    """Yield the pair in each data row of `lines`, which use one of `delimiters`."""
    head = list(islice(lines, _SAMPLE_ROWS))
    if not any(map(str.strip, head)):
        head += islice(lines, 100_000)
        if not any(map(str.strip, head)):
            return
    if len(head) == 1 and "\r" in head[0]:
        raise context.create_error(1, "the rows end in CR alone; save the file with LF or CRLF.")
    delimiter = detect_delimiter(head, delimiters)
    if delimiter is None:
        raise AntiphonError(
            f"{context.name} has one column, so it contains no pairs. Specify a corpus by the "
            "prefix of its two files, as SOURCE,TARGET, or as one bilingual file such as a .tsv."
        )
    rows = _skip_empty_rows(context, read_rows(context, chain(head, lines), delimiter))
    sample = list(islice(rows, _SAMPLE_ROWS))
    if not sample:
        return
    start, header, indices = _detect_layout(context, sample)
    for line_number, _ in sample[: start - bool(header)]:
        context.record_skip(line_number, "title rows")
    column_count = len(header) or _infer_column_count(sample[start:])
    # Unless cells are quoted, an extra cell may be part of a sentence that has the delimiter.
    is_all_quoted = all(line.startswith('"') for line in head[sample[0][0] - 1 :] if line)
    allow_extra_cells = is_all_quoted or columns.parse_column_numbers(context) is not None
    review_columns = [
        index
        for index, label in enumerate(header)
        if index not in indices and is_review_label(label)
    ]
    for line_number, cells in chain(sample[start:], rows):
        if cells == header:
            context.record_skip(line_number, "repeated headers")
        elif review_columns and any(
            is_unreviewed_value(header[index], cells[index])
            for index in review_columns
            if index < len(cells)
        ):
            context.record_skip(line_number, "unreviewed translations")
        elif len(cells) > max(indices) and (
            allow_extra_cells or not "".join(cells[column_count:]).strip()
        ):
            yield cells[indices[0]], cells[indices[1]]
        else:
            raise context.create_error(
                line_number,
                f"{len(cells)} cells where {max(column_count, max(indices) + 1)} were expected, in "
                f"{delimiter.join(cells)[:80]!r}. Fix the row, or quote any cell that contains "
                f"{delimiter!r}.",
            )


def detect_delimiter(lines: Sequence[str], delimiters: Sequence[str]) -> str | None:
    """Return the delimiter with the most consistent count per line, or None if none occurs.

    Ties go to the first in `delimiters`.
    """
    pattern = f"(?<![^\n\t,;|]){_QUOTED_CELL}(?![^\n\t,;|])"
    unquoted_lines = re.sub(pattern, "", "\n".join(lines)).split("\n")

    def score_delimiter(delimiter: str) -> float:
        consistency = max(_measure_consistency(rows, delimiter) for rows in (unquoted_lines, lines))
        # Sentences often contain commas but not tabs, so tabs need less consistency.
        return consistency * (2 if delimiter == "\t" else 1)

    best = max(delimiters, key=score_delimiter)
    return best if score_delimiter(best) else None


def _measure_consistency(lines: Sequence[str], delimiter: str) -> float:
    """Return the fraction of nonempty `lines` with the most common nonzero `delimiter` count."""
    histogram = Counter(line.count(delimiter) for line in lines if line.strip())
    line_counts = [line_count for occurrences, line_count in histogram.items() if occurrences]
    return max(line_counts) / histogram.total() if line_counts else 0


def read_rows(context: ReaderContext, lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    """Split `lines` into rows at `delimiter`.

    Commas and semicolons imply CSV quoting. For tabs and `|`, quoting is detected, since
    spreadsheets quote cells and corpus tools do not.
    """
    if delimiter in ",;":
        yield from _read_quoted_rows(context, lines, delimiter, 1)
        return
    for line_number, line in enumerate(lines, 1):
        if '"' in line and len(delimiter) == 1:
            lookahead = [line, *islice(lines, _LOOKAHEAD_LINES)]
            remaining = chain(lookahead, lines)
            if _uses_quoting(lookahead, delimiter):
                yield from _read_quoted_rows(context, remaining, delimiter, line_number)
            else:
                yield from enumerate((row.split(delimiter) for row in remaining), line_number)
            return
        yield line_number, line.split(delimiter)


def _uses_quoting(lines: list[str], delimiter: str) -> bool:
    """Return whether every quotation mark in `lines` follows spreadsheet quoting rules."""
    text, boundary = "\n".join(lines), re.escape(delimiter) + "\n"
    pattern = re.compile(f"(?<![^{boundary}]){_QUOTED_CELL}(?![^{boundary}])")
    quoted_cells, remainder = pattern.findall(text), pattern.sub("", text)
    if len(lines) > _LOOKAHEAD_LINES:  # The window may end inside a quoted cell.
        remainder = re.sub(f'(?<![^{boundary}])"(?:[^"]|"")*+$', "", remainder)
    if '"' in remainder or not quoted_cells:
        return False
    if not re.search(r"[^\W\d]", remainder):
        return True  # All text cells are quoted.
    is_rectangular = len({line.count(delimiter) for line in lines if line}) == 1
    if is_rectangular and any("\n" in cell for cell in quoted_cells):
        return False  # A quotation in the text that spans several sentences.
    special_characters = f'["{boundary}]' if "," in remainder else f'[",{boundary}]'
    return all(re.search(special_characters, cell[1:-1]) for cell in quoted_cells)


def _read_quoted_rows(
    context: ReaderContext, lines: Iterable[str], delimiter: str, first_line_number: int
) -> Iterator[Row]:
    terminated_lines = (line.replace("\r", " ") + "\n" for line in lines)
    reader = csv.reader(terminated_lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    line_number = first_line_number
    try:
        for cells in reader:
            line_count = first_line_number + reader.line_num - line_number
            if line_count >= _MIN_ENCLOSED_ROWS and _encloses_rows(cells, delimiter):
                raise context.create_error(
                    line_number,
                    f"a quoted cell ends on line {line_number + line_count - 1}, and encloses the "
                    'rows in between. Remove the stray quotation marks, or write each as "" in a '
                    "quoted cell.",
                )
            yield line_number, cells
            line_number = first_line_number + reader.line_num
    except csv.Error as error:
        raise context.create_error(
            line_number,
            f"the quoting is invalid ({error}). Remove any stray quotation mark, or enclose the "
            "whole cell in quotation marks and double those inside it.",
        ) from error


def _encloses_rows(cells: list[str], delimiter: str) -> bool:
    """Return whether the inner lines of one of `cells` have the shape of the table's rows."""
    inner_lines = max((cell.split("\n") for cell in cells), key=len)[1:-1]
    histogram = Counter(line.count(delimiter) for line in inner_lines if line.strip())
    # The quotation marks may be in different columns, so that this row has too few or many cells.
    row_count = max(
        (total for delimiter_count, total in histogram.items() if delimiter_count), default=0
    )
    return row_count >= max(_MIN_ENCLOSED_ROWS, 0.9 * histogram.total())


def _skip_empty_rows(context: ReaderContext, rows: Iterator[Row]) -> Iterator[Row]:
    for row in rows:
        if any(map(str.strip, row[1])):
            yield row
        else:
            context.record_skip(row[0], "empty rows")


def _infer_column_count(rows: list[Row]) -> int:
    histogram = Counter(len(cells) for _, cells in rows)
    return max(histogram, key=lambda cell_count: (cell_count > 1, histogram[cell_count]))


def _detect_layout(
    context: ReaderContext, sample: list[Row]
) -> tuple[int, list[str], columns.Columns]:
    """Return the index of the first data row, the header (or []) and the pair's columns."""
    requested = columns.parse_column_numbers(context)
    top_rows = [cells for _, cells in sample[:_MAX_TITLE_ROWS]]
    for index, cells in enumerate(top_rows):
        if _has_repeated_cell(cells, sample[index + 1 :]):
            break
        if requested and _is_header(context, cells):
            return index + 1, cells, requested
        if not requested and (indices := columns.find_by_labels(context, cells)):
            for _, first_row in sample[index + 1 : index + 2]:
                columns.check_not_row_ids(context, cells, indices, first_row)
            return index + 1, cells, indices
    start = next((index for index, cells in enumerate(top_rows) if len(cells) > 1), 0)
    if requested:
        return start, [], requested
    is_data = _has_repeated_cell(top_rows[start], sample[start + 1 :])
    if context.columns or (not is_data and columns.is_language_header(context, top_rows[start])):
        raise columns.create_selection_error(context, top_rows[start])
    rows = [cells for _, cells in sample[start:]]
    return start, [], columns.find_by_content(context, rows, _infer_column_count(sample[start:]))


def _has_repeated_cell(cells: list[str], next_rows: list[Row]) -> bool:
    """Return whether a cell repeats in the next row, as language codes do but labels do not."""
    if not next_rows or (next_cells := next_rows[0][1]) == cells:
        return False
    return any(cell and cell == below for cell, below in zip(cells, next_cells, strict=False))


def _is_header(context: ReaderContext, cells: list[str]) -> bool:
    try:
        indices = columns.find_by_labels(replace(context, columns=None), cells)
    except AntiphonError:
        return True  # It names a language twice, which is why columns were selected by number.
    return indices is not None or columns.is_language_header(context, cells)
