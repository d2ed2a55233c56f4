"""The XLSX `DocumentFormat`. A translated cell keeps its string type, so it is never a formula."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from lxml.etree import _Element as Element

from antiphon.corpus.formats.xml_stream import get_local_name
from antiphon.documents.formats.office.cells import (
    CellDialect,
    decode_string,
    encode_string,
    read_header_sections,
)
from antiphon.documents.formats.office.elements import set_attributes
from antiphon.documents.formats.office.formulas import ReferencedTexts
from antiphon.documents.formats.office.ooxml import OoxmlFormat
from antiphon.documents.formats.office.package import TextUnit, TranslationLookup
from antiphon.documents.formats.office.paragraphs import Paragraph
from antiphon.documents.formats.office.plain_values import PlainValue, get_plain_text
from antiphon.documents.formats.office.table_columns import assign_column_names, rename_references
from antiphon.documents.formats.office.workbook_graph import read_xlsx_graph
from antiphon.documents.passages import Passage
from antiphon.documents.segments import Segment, Translation

_FORMULA_TAGS = tuple(
    f"{{*}}{name}"
    for name in (
        *("f", "formula", "formula1", "formula2", "definedName"),
        *("calculatedColumnFormula", "totalsRowFormula"),
    )
)
_VALUE_ATTRIBUTES = {"filter": "val", "customFilter": "val", "cacheField": "name"}
_CELL_PART_ROOTS = ("sst", "worksheet")
_LABEL_ATTRIBUTES = ("name", "totalsRowLabel")  # Of a table column. Each repeats a cell's text.
_VALIDATION_MESSAGE_LENGTHS = {"promptTitle": 32, "prompt": 255, "errorTitle": 32, "error": 225}
_MAX_CELL_LENGTH = 32_767  # Excel reports a file with a longer text as corrupt.


class XlsxFormat(OoxmlFormat):
    def extract(self, data: bytes) -> Sequence[Segment]:
        self._referenced = ReferencedTexts()
        self._tables: list[list[str]] = []  # The column names of each.
        self._labels: set[str] = set()
        self._cell_parts: set[str] = set()
        self._has_text_results = False
        segments = super().extract(data)
        self._label_segments = {
            segment.id: segment
            for segment in segments
            if get_plain_text(segment.source) in self._labels
            and segment.id.rpartition(":")[0] in self._cell_parts
        }
        self.warnings += self._referenced.list_warnings(self.context.name)
        return segments

    def list_parts(self) -> list[str]:
        part_names = super().list_parts()
        for part_name in part_names:
            self._collect_references(root := self.parse_part(part_name))
            if get_local_name(root) in _CELL_PART_ROOTS:
                self._cell_parts.add(part_name)
        if self._referenced.reads_spelling:
            graph = read_xlsx_graph(self.main_part, set(self.archive.part_names), self.parse_part)
            for text in graph.find_parsed_texts():
                self._referenced.add_text(text)
        spellings = defaultdict(set)
        for label in self._labels:
            spellings[label.casefold()].add(label)
        for key in (key for key, labels in spellings.items() if len(labels) > 1):
            self._referenced.add_text(key)  # References ignore case, so they would be ambiguous.
        return part_names

    def read_units(self, root: Element) -> Iterator[TextUnit]:
        dialect, root_name = CellDialect(), get_local_name(root)
        # A chart's labels are copies of cells.
        cells = super().read_units(root) if root_name == "chartSpace" else _read_cells(root)
        for cell in cells:
            if not self._referenced.is_referenced(get_plain_text(cell.passage)):
                yield cell
        if root_name != "chartSpace":
            yield from super().read_units(root)
        for text in root.iterfind("{*}commentList/{*}comment/{*}text"):
            yield Paragraph(text, dialect)
        for comment in root.iterfind("{*}threadedComment"):
            if comment.find("{*}mentions") is None:  # A mention is stored as a text offset.
                yield from map(PlainValue, comment.iterfind("{*}text"))
        for validation in root.iter("{*}dataValidation"):
            for name, max_length in _VALIDATION_MESSAGE_LENGTHS.items():
                if validation.get(name):
                    yield _ValidationMessage(validation, name, max_length, self._report_length)
        for header in root.iterfind("{*}headerFooter/*"):
            yield from read_header_sections(header, self._report_length)

    def write_parts(self, find_translation: TranslationLookup) -> dict[str, bytes]:
        def find_valid_translation(key: str) -> Translation | None:
            item = find_translation(key)
            if item and len(get_plain_text(item.target)) > _MAX_CELL_LENGTH:
                self._report_length(f"segment {key!r}", _MAX_CELL_LENGTH)
                return None
            return item if item and item.target != item.segment.source else None

        translations = {
            key: item for key in self._label_segments if (item := find_valid_translation(key))
        }
        labels = {
            get_plain_text(item.segment.source): get_plain_text(item.target)
            for item in reversed(translations.values())
        }
        column_names = assign_column_names(self._tables, labels)
        self._new_labels = labels | column_names
        self._new_column_names = {name.casefold(): new for name, new in column_names.items()}
        for key, segment in self._label_segments.items():
            if (label := self._new_labels.get(get_plain_text(segment.source))) is not None:
                item = translations.get(key) or Translation(segment, segment.source)
                if get_plain_text(item.target) != label:
                    translations[key] = replace(item, target=[label])
                    self.translated_parts.add(key.rpartition(":")[0])
        return super().write_parts(lambda key: translations.get(key) or find_valid_translation(key))

    def update_part(self, root: Element) -> bool:
        is_changed = super().update_part(root)
        for column in root.iter("{*}tableColumn"):
            for name in _LABEL_ATTRIBUTES:
                if label := self._new_labels.get(decode_string(column.get(name, ""))):
                    # Excel escapes line feeds in attributes.
                    value = encode_string(label).replace("\n", "_x000a_")
                    is_changed |= set_attributes(column, {name: value})
        for element in root.iter(*_FORMULA_TAGS) if self._new_column_names else ():
            formula = decode_string(element.text or "")
            if (renamed := rename_references(formula, self._new_column_names)) != formula:
                element.text, is_changed = encode_string(renamed), True
        for settings in root.iterfind("{*}calcPr") if self._has_text_results else ():
            is_changed |= set_attributes(settings, {"fullCalcOnLoad": "1"})
        return is_changed

    def _collect_references(self, root: Element) -> None:
        referenced = self._referenced
        for element in root.iter(*_FORMULA_TAGS):
            referenced.add_formula(decode_string(element.text or ""))
        for source in root.iterfind(".//{*}dataValidation[@type='list']"):
            if (items := "".join(source.itertext()).strip()).startswith('"'):
                for item in items.strip('"').split(","):
                    referenced.add_text(item.strip())
        for element in root.iter(*(f"{{*}}{name}" for name in _VALUE_ATTRIBUTES)):
            value = element.get(_VALUE_ATTRIBUTES[get_local_name(element)], "")
            referenced.add_text(decode_string(value))
        for element in root.iter("{*}sheet", "{*}definedName", "{*}table"):
            referenced.add_name(element.get("name", ""))
        self._has_text_results |= root.xpath("boolean(//*[@t='str']/*[local-name()='f'])")
        if get_local_name(root) == "table":
            columns = list(root.iter("{*}tableColumn"))
            self._tables.append([decode_string(column.get("name", "")) for column in columns])
            self._labels.update(
                decode_string(column.get(name, ""))
                for column in columns
                for name in _LABEL_ATTRIBUTES
            )
            for name in self._tables[-1] if root.get("tableType") == "queryTable" else ():
                referenced.add_text(name)  # The query sets these names.

    def _report_length(self, location: str, max_length: int) -> None:
        warning = (
            f"{self.context.name}: {location} was not translated, because the translation "
            f"exceeds Excel's limit of {max_length:,} characters."
        )
        if warning not in self.warnings:
            self.warnings.append(warning)


class _ValidationMessage(PlainValue):
    def __init__(
        self,
        element: Element,
        name: str,
        max_length: int,
        report_length: Callable[[str, int], None],
    ) -> None:
        super().__init__(element, decode_string, encode_string, name)
        self._max_length, self._report_length = max_length, report_length

    def write_target(self, target: Passage) -> None:
        if len(get_plain_text(target)) > self._max_length:
            self._report_length("a validation message", self._max_length)
        else:
            super().write_target(target)


def _read_cells(root: Element) -> Iterator[TextUnit]:
    """Yield the text cells. Those in revision logs and links to other workbooks are excluded."""
    if get_local_name(root) in _CELL_PART_ROOTS:
        dialect = CellDialect()
        yield from (Paragraph(text, dialect) for text in root.iter("{*}si", "{*}is"))
        for value in root.xpath("//*[@t='str']/*[1][local-name()='v']"):  # Without a formula.
            yield PlainValue(value, decode_string, encode_string)
