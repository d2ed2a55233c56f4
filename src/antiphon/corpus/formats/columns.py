"""Selection of the source and target columns of a table, or keys of a JSON record."""

import re
from collections.abc import Sequence

from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.errors import AntiphonError
from antiphon.text.languages import find_best_labels, get_language_names, score_language_match

Columns = tuple[int, int]  # Zero-based source and target column indices.

_ROLE_WORDS = (
    {"source", "src", "original", "input", "msgid", "原文"},
    {"target", "tgt", "trg", "translation", "translated", "reference", "output", "msgstr"}
    | {"訳文", "译文"},
)
_IGNORED = {"text", "texts", "sentence", "sentences", "sent", "segment", "string", "phrase", "term"}
_CHINESE_CODES = {
    **dict.fromkeys(("simplified chinese", "chinese simplified", "简体中文"), "zh-Hans"),
    **dict.fromkeys(("traditional chinese", "chinese traditional", "繁體中文"), "zh-Hant"),
}
# The language codes of Indonesian and Norwegian, but more often the label of a row ID.
_ROW_ID_LABELS = {"id", "no"}
# Numbers, dates, URLs and identifiers.
_NOT_TEXT = re.compile(r"[\W\d_]*|[!-~]*[\d_/][!-~]*|(https?://|www\.).*")


def parse_column_numbers(context: ReaderContext) -> Columns | None:
    """Return the column indices if `context.columns` are one-based numbers, or else None."""
    if context.columns and all(re.fullmatch("[1-9][0-9]{0,5}", name) for name in context.columns):
        return int(context.columns[0]) - 1, int(context.columns[1]) - 1
    return None


def find_by_labels(context: ReaderContext, labels: Sequence[str]) -> Columns | None:
    """Match header `labels` against `context.columns` if set, or else by language, then by role.

    Return None if a side has no match. Raise `AntiphonError` if the match is ambiguous.
    """
    if context.columns:
        folded_labels = [label.strip().casefold() for label in labels]
        source, target = (_find_label(name.casefold(), folded_labels) for name in context.columns)
        return None if source is None or target is None else (source, target)
    matches = [_match_language(context, side, labels) for side in (0, 1)]
    if not any(matches):
        matches = [_match_role(side, labels) for side in (0, 1)]
    if not all(matches):
        return None
    if len(matches[0]) > 1 or len(matches[1]) > 1 or matches[0] == matches[1]:
        raise create_selection_error(context, labels)
    return matches[0][0], matches[1][0]


def find_column(context: ReaderContext, side: int, labels: Sequence[str]) -> int | None:
    """Return the index of the column of one `side`, by its language or else by its role."""
    matches = _match_language(context, side, labels) or _match_role(side, labels)
    if len(matches) > 1:
        names = " and ".join(repr(labels[index]) for index in matches)
        language = context.languages[side]
        raise AntiphonError(
            f"{context.name}: the columns {names} match {language}; specify its region."
        )
    return matches[0] if matches else None


def check_not_row_ids(
    context: ReaderContext, labels: Sequence[str], indices: Columns, row: Sequence[object]
) -> None:
    """Raise if a column in `indices` is labeled `ID` or `No.` and has no text in `row`."""
    if context.columns or len(labels) == 2:
        return
    for index in indices:
        is_not_text = index < len(row) and _NOT_TEXT.fullmatch(str(row[index]))
        if is_not_text and labels[index].strip(" .").casefold() in _ROW_ID_LABELS:
            raise create_selection_error(context, labels)


def _find_label(name: str, labels: list[str]) -> int | None:
    if name in labels:
        return labels.index(name)
    nested = [index for index, label in enumerate(labels) if label.endswith(f".{name}")]
    return nested[0] if len(nested) == 1 else None


def _split_label(label: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", label.casefold()) if word not in _IGNORED]


def _match_language(context: ReaderContext, side: int, labels: Sequence[str]) -> list[int]:
    """Return the indices of labels such as `en`, `English`, `en_sentence` or `translation.en`."""
    language, other_language = context.languages[side], context.languages[1 - side]
    names = get_language_names(language, [other_language])
    codes = []
    for label in labels:
        words = [
            word for word in _split_label(label) if not any(word in role for role in _ROLE_WORDS)
        ]
        phrase = " ".join(words)
        is_name = phrase in names or label.split("(")[0].strip().casefold() in names
        codes.append(_CHINESE_CODES.get(phrase) or (language if is_name else "-".join(words)))
    best_codes = find_best_labels(language, codes, other_language)
    return [index for index, code in enumerate(codes) if code in best_codes]


def _match_role(side: int, labels: Sequence[str]) -> list[int]:
    return [
        index
        for index, label in enumerate(labels)
        if (words := _split_label(label)) and _ROLE_WORDS[side].issuperset(words)
    ]


def is_language_header(context: ReaderContext, row: Sequence[str]) -> bool:
    """Return whether `row` is a header, such as `id, en, fr`, that names either language."""
    return all(len(cell.split()) <= 2 for cell in row) and any(
        score_language_match(language, cell)
        or cell.strip().casefold() in get_language_names(language)
        for language in context.languages
        for cell in row
    )


def find_by_content(
    context: ReaderContext, rows: Sequence[Sequence[str]], column_count: int
) -> Columns:
    """Select the columns of a table without a header, by language identification of `rows`."""
    from antiphon.text.language_id import identify_language

    cells = [
        [row[index].strip() for row in rows if index < len(row)] for index in range(column_count)
    ]
    indices = [
        index for index in range(column_count) if column_count == 2 or _is_text(cells[index])
    ]
    texts = {index: " ".join(cells[index]) for index in indices}
    if len(indices) == 2:
        results = [identify_language(texts[index], context.languages) for index in indices]
        confident_codes = [result[0] for result in results if result and result[1] > 0.9]
        is_reversed = confident_codes == list(reversed(context.languages))
        return (indices[1], indices[0]) if is_reversed else (indices[0], indices[1])
    codes = {index: result[0] for index in indices if (result := identify_language(texts[index]))}
    matches = [
        [index for index, code in codes.items() if score_language_match(language, code)]
        for language in context.languages
    ]
    if len(matches[0]) != 1 or len(matches[1]) != 1 or matches[0] == matches[1]:
        raise create_selection_error(context, rows[0])
    return matches[0][0], matches[1][0]


def _is_text(cells: list[str]) -> bool:
    nonempty_cells = [cell for cell in cells if cell]
    # A license statement or a tag has the same prefix in every row.
    is_boilerplate = len(nonempty_cells) > 1 and len({cell[:20] for cell in nonempty_cells}) == 1
    sentence_count = sum(not _NOT_TEXT.fullmatch(cell) for cell in nonempty_cells)
    return not is_boilerplate and 2 * sentence_count > len(cells)


def create_selection_error(context: ReaderContext, labels: Sequence[str]) -> AntiphonError:
    """Return an error that lists the column `labels` and shows how to select two of them."""
    listing = ", ".join(f"{index} {label[:30]!r}" for index, label in enumerate(labels[:12], 1))
    problem = (
        f"cannot find the columns {' and '.join(context.columns)}"
        if context.columns
        else f"cannot determine which columns contain {' and '.join(context.languages)}"
    )
    return AntiphonError(
        f"{context.name}: {problem} among {listing}. Select them after the file name, source "
        f"first, by label or number: '{context.path}#1,2'."
    )
