"""The cell texts that a spreadsheet's formulas depend on."""

import re
from fnmatch import translate
from functools import cached_property

from antiphon.documents.formats.office.cell_references import reads_spelling
from antiphon.text.spans import has_words

_MAX_EXAMPLES = 5
# A string literal and, if it is the first argument of a substring search, the function.
_LITERAL = re.compile(r"""'(?:[^']|'')*+'|((?:SEARCH|FIND)\(\s*)?"((?:[^"]|"")*+)\"""")
_COMPARISON_OPERATOR = re.compile(r"^(?:<>|[<>]?=|[<>])")


class ReferencedTexts:
    """Texts that stay untranslated, since a formula such as `COUNTIF(A:A,"Done")` matches them.

    Add all formulas and texts before the first lookup. Case is ignored, as spreadsheets do.
    """

    def __init__(self) -> None:
        self._texts: set[str] = set()
        self._wildcards: set[str] = set()
        self._names: set[str] = set()
        self._uses_indirect = False
        self.reads_spelling = False  # Whether a formula takes a string apart.
        self._matches: dict[str, None] = {}

    def add_text(self, text: str) -> None:
        self._texts.add(text.casefold())

    def add_name(self, name: str) -> None:
        """Add a sheet or range name, which `INDIRECT` can read from a cell."""
        self._names.add(name.casefold())

    def add_formula(self, formula: str) -> None:
        self._uses_indirect |= "INDIRECT(" in formula
        self.reads_spelling |= reads_spelling(formula)
        for search_function, literal in _LITERAL.findall(formula) if '"' in formula else ():
            if not has_words(text := literal.replace('""', '"').casefold()):
                continue
            criterion = _COMPARISON_OPERATOR.sub("", text)
            # `Table[Column]` can be the argument of INDIRECT.
            self._texts.update([text, criterion, *re.findall(r"\[([^\[\]]+)\]", text)])
            if search_function:
                self._wildcards.add(f"*{text}*")
            elif formula.startswith(("LEFT(", "RIGHT(")):  # Conditional formats use these.
                self._wildcards.add(f"{text}*" if formula.startswith("LEFT(") else f"*{text}")
            elif "*" in criterion or "?" in criterion:
                self._wildcards.add(criterion)

    def is_referenced(self, text: str) -> bool:
        key = text.casefold()
        is_match = key in self._texts or (self._uses_indirect and key in self._names)
        if has_words(key) and (is_match or (self._wildcards and self._pattern.match(key))):
            self._matches[text] = None
            return True
        return False

    def list_warnings(self, name: str) -> list[str]:
        """Report the texts that `is_referenced` has matched in the file `name`."""
        if not (texts := list(self._matches)):
            return []
        examples = ", ".join(f"{text!r:.40}" for text in texts[:_MAX_EXAMPLES])
        omitted = f" and {len(texts) - _MAX_EXAMPLES:,} more" if texts[_MAX_EXAMPLES:] else ""
        return [
            f"{name}: cells with the text {examples}{omitted} were not translated, because "
            "formulas, filters, validation rules or pivot tables depend on it."
        ]

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(translate(text.replace("[", "[[]")) for text in self._wildcards))
