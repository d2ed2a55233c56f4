"""Reader for the rows of an XLSX workbook."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from zipfile import ZipFile

from antiphon.corpus.formats.delimited import Row
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.errors import AntiphonError

MAX_UNPACKED_BYTES = 200_000_000
_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 256  # Excel's own row limit. Later columns are not read.


def read_sheets(context: ReaderContext) -> dict[str, list[Row]]:
    """Return the nonempty rows of each visible, nonempty sheet. A formula gives its saved value."""
    import openpyxl

    try:
        with context.path.open("rb") as stream:
            with ZipFile(stream) as archive:
                unpacked_bytes = sum(part.file_size for part in archive.infolist())
            if unpacked_bytes > MAX_UNPACKED_BYTES:
                raise AntiphonError(
                    f"{context.name} unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save only the "
                    "sheet of terms."
                )
            with (
                warnings.catch_warnings(action="ignore"),  # They concern styles and extensions.
                closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as workbook,
            ):
                return {
                    sheet.title: rows
                    for sheet in workbook.worksheets
                    if sheet.sheet_state == "visible" and (rows := list(_iterate_rows(sheet)))
                }
    except AntiphonError:
        raise
    except OSError as error:
        raise AntiphonError(f"Cannot read {context.name}: {error.strerror or error}.") from error
    except Exception as error:  # openpyxl has no exception class for a malformed part.
        raise AntiphonError(
            f"{context.name} is not a readable XLSX workbook ({error}). Remove any password, and "
            "save it again."
        ) from error


def _iterate_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some producers declare too few rows and columns.
    for row_number, values in enumerate(sheet.iter_rows(max_row=_MAX_ROWS, values_only=True), 1):
        cells = ["" if value is None else str(value).strip() for value in values[:_MAX_COLUMNS]]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield row_number, cells
