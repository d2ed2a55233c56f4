"""Reading the `CellGraph` of an XLSX or ODS workbook."""

from collections.abc import Callable, Iterator
from posixpath import basename, dirname, join, normpath

from lxml.etree import _Element as Element

from antiphon.corpus.formats.xml_stream import get_local_name
from antiphon.documents.formats.office.cell_references import (
    Area,
    CellGraph,
    Formula,
    convert_open_formula,
    format_column,
    parse_area,
)
from antiphon.documents.formats.office.cells import decode_string
from antiphon.documents.formats.office.odf_text import TABLE


def read_xlsx_graph(
    workbook_part: str, part_names: set[str], parse_part: Callable[[str], Element]
) -> CellGraph:
    def read_relationships(part_name: str) -> Iterator[tuple[str, str, str]]:
        """Yield the id, type and part name of each."""
        directory = dirname(part_name)
        name = join(directory, "_rels", f"{basename(part_name)}.rels")
        for item in parse_part(name).iter("{*}Relationship") if name in part_names else ():
            target = normpath(join(directory, item.get("Target", ""))).lstrip("/")
            if target in part_names:
                yield item.get("Id", ""), basename(item.get("Type", "")), target

    graph, workbook = CellGraph(), parse_part(workbook_part)
    for element in workbook.iter("{*}definedName"):
        graph.add_name(element.get("name", ""), Formula(element.text or ""))
    sheets = {
        item.xpath("string(@*[local-name()='id'])"): item.get("name", "")
        for item in workbook.iter("{*}sheet")
    }
    relationships = list(read_relationships(workbook_part))
    strings = [
        _read_string(item)
        for _, kind, part_name in relationships
        if kind == "sharedStrings"
        for item in parse_part(part_name).iter("{*}si")
    ]
    for relationship_id, _, part_name in relationships:
        if sheet := sheets.get(relationship_id):
            _add_xlsx_cells(graph, sheet, parse_part(part_name), strings)
            for _, kind, table_part in read_relationships(part_name):
                if kind == "table":
                    _add_table(graph, sheet, parse_part(table_part))
    return graph


def read_ods_graph(root: Element, read_texts: Callable[[Element], list[str]]) -> CellGraph:
    """`read_texts` returns the paragraphs of a cell."""
    graph = CellGraph()
    for element in root.iter(f"{TABLE}named-range", f"{TABLE}named-expression"):
        text = element.get(f"{TABLE}expression") or f"[{element.get(f'{TABLE}cell-range-address')}]"
        graph.add_name(element.get(f"{TABLE}name", ""), Formula(convert_open_formula(text)))
    for table in root.iter(f"{TABLE}table"):
        sheet, bottom = table.get(f"{TABLE}name", ""), 0
        for row in table.iter(f"{TABLE}table-row"):
            top, bottom, right = (
                bottom + 1,
                bottom + _get_count(row, f"{TABLE}number-rows-repeated"),
                0,
            )
            for cell in row.iterchildren(f"{TABLE}*"):
                left, right = right + 1, right + _get_count(cell, f"{TABLE}number-columns-repeated")
                area = Area(top, bottom, left, right)
                if formula := cell.get(f"{TABLE}formula"):
                    graph.add_cell(sheet, area, Formula(convert_open_formula(formula), sheet))
                else:
                    for text in read_texts(cell):
                        graph.add_cell(sheet, area, text)
    return graph


def _add_xlsx_cells(graph: CellGraph, sheet: str, root: Element, strings: list[str]) -> None:
    shared_formulas: dict[str | None, Formula] = {}
    row_number = 0
    for row in root.iter("{*}row"):
        row_number, column = _get_count(row, "r", row_number + 1), 0
        for cell in row.iterchildren("{*}c"):
            column = parse_area(cell.get("r")).left if cell.get("r") else column + 1
            area, value = Area(row_number, row_number, column, column), cell.findtext("{*}v", "")
            content: str | Formula | None = None
            if (formula := cell.find("{*}f")) is not None:
                content = Formula(decode_string(formula.text or ""), sheet)
                if formula.get("t") == "shared":
                    top, bottom, left, right = parse_area(formula.get("ref", "A1"))
                    content = content._replace(extent=(bottom - top, right - left))
                    content = shared_formulas.setdefault(formula.get("si"), content)
            elif cell.get("t") == "s" and value.isdecimal() and int(value[:9]) < len(strings):
                content = strings[int(value[:9])]
            elif cell.get("t") in ("str", "inlineStr"):
                content = decode_string(value) or "".join(map(_read_string, cell.iter("{*}is")))
            if content:
                graph.add_cell(sheet, area, content)


def _add_table(graph: CellGraph, sheet: str, table: Element) -> None:
    top, bottom, left, _ = parse_area(table.get("ref", "A1"))
    top += _get_count(table, "headerRowCount")
    for index, column in enumerate(table.iter("{*}tableColumn"), left):
        letters, name = format_column(index), decode_string(column.get("name", ""))
        graph.add_name(f"[{name}]", Formula(f"{letters}{top}:{letters}{bottom}", sheet))


def _read_string(item: Element) -> str:
    texts = (text for text in item.iter("{*}t") if get_local_name(text.getparent()) != "rPh")
    return "".join(decode_string(text.text or "") for text in texts)


def _get_count(element: Element, name: str, default: int = 1) -> int:
    value = element.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 10 else default
