"""Renaming the columns of Excel tables. Excel requires each name to equal its header cell."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import count

_MAX_NAME_LENGTH = 255
_NAME = r"(?:[^\[\]']|'.)*+"
_SPECIFIER = rf"(?:[^\[\]']|'.|\[{_NAME}\])*+"
# A string, a quoted sheet name, a table in another workbook, or a reference to one of this
# workbook's tables, such as `Sales[[#This Row],[Unit price]]`.
_TOKEN = re.compile(
    rf""""[^"]*+"|'[^']*+'|\[\d+\]![\w.]++\[{_SPECIFIER}\]|\[(?P<specifier>{_SPECIFIER})\]""",
    re.DOTALL,
)
_COLUMN = re.compile(rf"\[({_NAME})\]", re.DOTALL)


def assign_column_names(tables: list[list[str]], translations: Mapping[str, str]) -> dict[str, str]:
    """Map each column name in `tables` to a translation that is unique in its tables."""
    table_indices = defaultdict(list)
    for table_index, names in enumerate(tables):
        for name in names:
            table_indices[name].append(table_index)
    used = [{name.casefold() for name in names if name not in translations} for names in tables]
    new_names = {}
    for name, indices in table_indices.items():
        if name not in translations:
            continue
        for occurrence in count(1):
            suffix = f" {occurrence}" if occurrence > 1 else ""
            new_name = translations[name][: _MAX_NAME_LENGTH - len(suffix)] + suffix
            if not any(new_name.casefold() in used[index] for index in indices):
                break
        new_names[name] = new_name
        for index in indices:
            used[index].add(new_name.casefold())
    return new_names


def rename_references(formula: str, new_names: Mapping[str, str]) -> str:
    """Rewrite the structured references in `formula`. The keys of `new_names` are casefolded."""

    def rename_column(specifier: str) -> str | None:
        name = new_names.get(re.sub("'(.)", r"\1", specifier).casefold())
        return (
            None if name is None or specifier[0] == "#" else re.sub(r"[\[\]#'@]", r"'\g<0>", name)
        )

    def replace_column(match: re.Match[str]) -> str:
        return f"[{rename_column(match[1]) or match[1]}]"

    def replace_token(match: re.Match[str]) -> str:
        if not (specifier := match["specifier"]):
            return match[0]
        if specifier.lstrip().startswith("["):
            return f"[{_COLUMN.sub(replace_column, specifier)}]"
        if (name := rename_column(specifier)) is None:
            return match[0]
        return f"[{name}]" if re.fullmatch(r"\w+(?: \w+)*", name) else f"[[{name}]]"

    return _TOKEN.sub(replace_token, formula) if "[" in formula else formula
