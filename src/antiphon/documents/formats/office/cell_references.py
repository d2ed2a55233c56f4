"""Finding the cells whose spelling a formula reads, as `LEFT(A1,3)` does."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

_MAX_INDEX = 1 << 24  # Beyond any row or column.
_SPELLING_CALL = re.compile(
    r"(?i)(?<!\w)(?:(?:LEFT|RIGHT|MID|REPLACE)B?|SUBSTITUTE|(?:UNI)?CODE|(?:NUMBER|DATE|TIME)?VALUE"
    r"|TEXT(?:BEFORE|AFTER|SPLIT)|REGEX\w*)\("
)
_STRING_OR_PARENTHESIS = re.compile(r""""[^"]*+"|'[^']*+'|[()]""")
_CORNER = re.compile(r"(?:(\$?)([A-Z]{1,3}))?(?:(\$?)(\d{1,7}))?")
_CELL = r"\$?[A-Z]{1,3}\$?\d{1,7}"
_RANGE = rf"{_CELL}(?::{_CELL})?|\$?[A-Z]{{1,3}}:\$?[A-Z]{{1,3}}|\$?\d{{1,7}}:\$?\d{{1,7}}"
_TOKEN = re.compile(
    r""""[^"]*+"|(?:(?:'(?P<quoted>(?:[^']|'')++)'|(?P<sheet>[\w.]++))!)?"""
    r"""(?:(?P<range>""" + _RANGE + r""")(?![\w(\[.])|(?P<name>[\w.]++)(?![(\[]))"""
    r"""|[\w.]++|\[@?(?P<column>[^\[\]]++)\]"""
)
# OpenFormula's `[$Sheet1.A1:.B2]`, whose brackets are absent outside a formula.
_OPEN_FORMULA_REFERENCE = re.compile(
    r""""[^"]*+"|\[\$?('(?:[^']|'')*+'|[^.\[\]']*+)\.([$\w]++)(?::[^\[\]]*\.([$\w]++))?\]"""
)


class Area(NamedTuple):
    """A rectangle of cells. The bounds are inclusive, and start at 1."""

    top: int
    bottom: int
    left: int
    right: int


class Formula(NamedTuple):
    text: str
    sheet: str = ""
    # A shared formula is repeated with shifted references in this many more rows and columns.
    extent: tuple[int, int] = (0, 0)


class CellGraph:
    """The text cells, formulas and names of a workbook. Add the cells of a sheet row by row."""

    def __init__(self) -> None:
        # (top, bottom, content) of the cells that are not visited yet, by sheet and column range.
        self._cells: dict[str, dict[tuple[int, int], list[tuple[int, int, str | Formula]]]] = {}
        self._definitions: defaultdict[str, list[Formula]] = defaultdict(list)
        self._pending: dict[Formula, None] = {}

    def add_cell(self, sheet: str, area: Area, content: str | Formula) -> None:
        columns = self._cells.setdefault(sheet.casefold(), {})
        columns.setdefault(area[2:], []).append((area.top, area.bottom, content))
        if isinstance(content, Formula):
            self._add_arguments(content)

    def add_name(self, name: str, formula: Formula) -> None:
        """Define a range name or, if `name` is in brackets, a table column."""
        self._definitions[name.casefold()].append(formula)
        self._add_arguments(formula)

    def find_parsed_texts(self) -> Iterator[str]:
        """Yield the texts that reach a string function, directly or through other formulas."""
        visited: set[Formula] = set()
        while self._pending:
            formula, _ = self._pending.popitem()
            visited.add(formula)
            for content in self._remove_precedents(formula):
                if isinstance(content, str):
                    yield content
                elif content not in visited:
                    self._pending[content] = None

    def _add_arguments(self, formula: Formula) -> None:
        end = 0
        while call := _SPELLING_CALL.search(formula.text, end):
            end = _find_call_end(formula.text, call.end())
            self._pending[formula._replace(text=formula.text[call.end() : end])] = None

    def _remove_precedents(self, formula: Formula) -> Iterator[str | Formula]:
        for token in _TOKEN.finditer(formula.text):
            if token["range"]:
                sheet = (
                    (token["quoted"] or "").replace("''", "'") or token["sheet"] or formula.sheet
                )
                yield from self._remove_cells(sheet, parse_area(token["range"], formula.extent))
            elif name := token["name"] or (token["column"] and f"[{token['column']}]"):
                yield from self._definitions.pop(name.casefold(), ())

    def _remove_cells(self, sheet: str, area: Area) -> Iterator[str | Formula]:
        for (left, right), cells in self._cells.get(sheet.casefold(), {}).items():
            if left <= area.right and area.left <= right:
                start = bisect_left(cells, area.top, key=lambda cell: cell[1])
                end = bisect_right(cells, area.bottom, start, key=lambda cell: cell[0])
                yield from (content for *_, content in cells[start:end])
                del cells[start:end]


def reads_spelling(formula: str) -> bool:
    """Check whether `formula` calls a function that takes a string apart."""
    return bool(_SPELLING_CALL.search(formula))


def parse_area(reference: str, extent: tuple[int, int] = (0, 0)) -> Area:
    """Parse `A1`, `$A$1:B2`, `A:B` or `1:2`. `extent` enlarges its relative coordinates."""
    rows, columns = [], []
    for corner in filter(None, map(_CORNER.fullmatch, reference.split(":"))):
        is_column_fixed, letters, is_row_fixed, digits = corner.groups()
        if digits:
            rows += [int(digits), int(digits) + (0 if is_row_fixed else extent[0])]
        if letters:
            column = reduce(lambda total, letter: total * 26 + ord(letter) - 64, letters, 0)
            columns += [column, column + (0 if is_column_fixed else extent[1])]
    rows, columns = rows or [1, _MAX_INDEX], columns or [1, _MAX_INDEX]
    return Area(min(rows), max(rows), min(columns), max(columns))


def format_column(index: int) -> str:
    return format_column((index - 1) // 26) + chr(65 + (index - 1) % 26) if index > 0 else ""


def convert_open_formula(formula: str) -> str:
    """Rewrite the references of an OpenDocument `formula` in Excel's syntax."""

    def convert_reference(match: re.Match[str]) -> str:
        sheet, first, last = match.groups()
        cells = ":".join(filter(None, [first, last]))
        return match[0] if first is None else f"{sheet}!{cells}" if sheet else cells

    return _OPEN_FORMULA_REFERENCE.sub(convert_reference, formula)


def _find_call_end(formula: str, start: int) -> int:
    depth = 1
    for token in _STRING_OR_PARENTHESIS.finditer(formula, start):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth:
            return token.start()
    return len(formula)
