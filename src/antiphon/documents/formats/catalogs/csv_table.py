"""Bilingual CSV files. The empty cells of the target column are filled."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from antiphon.corpus.formats.columns import find_column
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.review_status import BOOLEAN_LABELS, normalize_label
from antiphon.documents.edits import Edit, apply_edits
from antiphon.documents.formats.format_strings import MessageTemplate
from antiphon.documents.formats.program_values import is_program_value
from antiphon.documents.formats.text_format import TextFormat
from antiphon.documents.packed_list import PackedList
from antiphon.documents.segments import Segment, Translation

_DELIMITERS = (",", ";", "\t")
_MAX_HEADER_OFFSET = 50_000
_MAX_TITLE_ROWS = 10
_KEY_LABEL = re.compile(r"(?:\w+-)?(?:keys?|id|identifier)|name|context")
# A spreadsheet evaluates a cell that starts with one of these.
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]")


class _Cell(NamedTuple):
    text: str
    start: int
    end: int


_Row = list[_Cell]


class CsvFormat(TextFormat):
    """A segment id is the row's key or, without one, its line number."""

    has_picklable_segments = True

    def extract_segments(self, text: str) -> Iterator[Segment]:
        self._delimiter = self._detect_delimiter(text)
        # Each row after the header, with its segment id if it is to be filled.
        self._rows = PackedList[tuple[_Row, str | None]](get_weight=lambda item: len(item[0]))
        rows = (row for row in self._parse_rows(text) if any(cell.text.strip() for cell in row))
        self._is_new_column = False
        if not (first_rows := list(islice(rows, _MAX_TITLE_ROWS))):
            return
        header_index, self._source_index = self._find_header(first_rows)
        self._header = first_rows[header_index]
        labels = [normalize_label(cell.text) for cell in self._header]
        target_index = self._find_column(self._header, 1)
        self._is_new_column = target_index is None
        self._target_index = len(labels) if target_index is None else target_index
        self._review_index = next(
            (index for index, label in enumerate(labels) if label in BOOLEAN_LABELS), None
        )
        key_indices = [
            index
            for index, label in enumerate(labels)
            if _KEY_LABEL.fullmatch(label) and index not in (self._source_index, target_index)
        ]
        for row in chain(first_rows[header_index + 1 :], rows):
            if any(cell.text.strip() for cell in row[len(labels) :]):
                raise self.source.create_error(
                    row[0].start,
                    f"the row has {len(row)} cells, but the header has {len(labels)}. Quote any "
                    f"cell that contains {self._delimiter!r}.",
                )
            source, target = _get_text(row, self._source_index), _get_text(row, self._target_index)
            if not source.strip() or is_program_value(source):
                self._rows.append((row, None))
                continue
            line = self.source.get_line_number(row[0].start)
            key = next(filter(None, (_get_text(row, index) for index in key_indices)), str(line))
            segment_id = self.create_segment_id(key)
            self._rows.append((row, None if target.strip() else segment_id))
            if target.strip():
                yield Segment(segment_id, [source], target=[target], line=line)
            else:
                template = MessageTemplate(source, [], set())
                yield Segment(segment_id, [source], line=line, template=template)

    def merge_text(self, translations: Mapping[str, Translation]) -> str:
        return apply_edits(self.source.text, self._iterate_edits(translations))

    def _iterate_edits(self, translations: Mapping[str, Translation]) -> Iterator[Edit]:
        if self._is_new_column:
            yield from self._create_edits(
                self._header, {self._target_index: self._format_new_label()}
            )
        for row, segment_id in self._rows:
            cells = {self._target_index: ""} if self._is_new_column else {}
            if segment_id is not None and (translation := translations.get(segment_id)):
                text = translation.text
                cells[self._target_index] = "'" * bool(_FORMULA.match(text)) + text
                needs_review = translation.warnings or (
                    self.context.fuzzy and translation.candidates
                )
                if needs_review and self._review_index is not None:
                    cells[self._review_index] = "True"
            yield from self._create_edits(row, cells)

    def _detect_delimiter(self, text: str) -> str:
        """Return the delimiter of the first line that has a label for the source column."""
        for line in re.findall(r"[^\r\n]+", text[:_MAX_HEADER_OFFSET])[:_MAX_TITLE_ROWS]:
            for delimiter in filter(line.__contains__, _DELIMITERS):
                row = [_Cell(label.strip('" '), 0, 0) for label in line.split(delimiter)]
                if self._find_column(row, 0) is not None:
                    return delimiter
        return ","

    def _parse_rows(self, text: str) -> Iterator[_Row]:
        delimiter = self._delimiter
        pattern = re.compile(
            rf'(?: *+"((?:[^"]|"")*+)" *+|(?! *+")([^{delimiter}\r\n]*+))({delimiter}|\r\n?|\n|\Z)'
        )
        row: _Row = []
        offset = 0
        while offset < len(text) or row:
            if not (match := pattern.match(text, offset)):
                raise self.source.create_error(
                    offset,
                    f"the quoting of {text[offset : offset + 30]!r} is invalid. Close the quoted "
                    "cell, and double each quotation mark inside it.",
                )
            content = match[2] if match[1] is None else match[1].replace('""', '"')
            row.append(_Cell(content, offset, match.start(3)))
            offset = match.end()
            if match[3] != delimiter:
                yield row
                row = []

    def _find_header(self, rows: list[_Row]) -> tuple[int, int]:
        """Return the index of the header in `rows`, and that of the source column."""
        for row_index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
            if (column_index := self._find_column(row, 0)) is not None:
                return row_index, column_index
        source, target = self.context.languages
        raise self.source.create_error(
            rows[0][0].start,
            f"no column is named {source} or source. Add a header row, such as "
            f"key,{source},{target}, or translate the file with --format lines.",
        )

    def _find_column(self, row: _Row, side: int) -> int | None:
        context = ReaderContext(Path(self.context.name), self.context.languages)
        return find_column(context, side, [cell.text for cell in row])

    def _format_new_label(self) -> str:
        is_role = normalize_label(self._header[self._source_index].text) == "source"
        return "target" if is_role else self.context.target_language

    def _create_edits(self, row: _Row, texts: dict[int, str]) -> Iterator[Edit]:
        model = row[min(self._source_index, len(row) - 1)]
        is_quoted = all(self.source.text.startswith('"', cell.start) for cell in (row[0], model))

        def format_cell(text: str) -> str:
            needs_quotes = is_quoted or re.search(r'[",;\t\r\n]', text)
            return '"' + text.replace('"', '""') + '"' if needs_quotes else text

        for index, text in sorted(texts.items()):
            if index < len(row):
                yield Edit.from_text(row[index].start, row[index].end, format_cell(text))
        added = [texts.get(index, "") for index in range(len(row), max(texts, default=0) + 1)]
        if added:
            suffix = "".join(self._delimiter + format_cell(text) for text in added)
            yield Edit.from_text(row[-1].end, row[-1].end, suffix)


def _get_text(row: _Row, index: int) -> str:
    return row[index].text if index < len(row) else ""
