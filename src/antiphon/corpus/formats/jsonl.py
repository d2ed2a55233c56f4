"""Reader for flat or nested JSON Lines, and for JSON documents that contain a list of records."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from antiphon.corpus.formats import columns
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.review_status import is_review_label, is_unreviewed_value
from antiphon.files import batch_by_size
from antiphon.files.reading import MAX_CHARACTERS
from antiphon.text.languages import Pair

_MAX_UNMATCHED_RECORDS = 100  # Searched for the source and target keys before raising an error.
# Data frames serialize a missing value as NaN, so decode it as null.
_decode_json = json.JSONDecoder(strict=False, parse_constant=lambda _: None).decode


def read_records(
    context: ReaderContext, lines: Iterator[str], may_be_document: bool
) -> Iterator[Pair]:
    """Yield the pair in each record. If `may_be_document`, `lines` may be one multi-line value."""
    keys: tuple[str, str] | None = None
    unmatched: list[dict[str, Any]] = []
    for line_number, value in _parse_values(context, lines, may_be_document):
        for record in _extract_records(context, value):
            keys = keys or _find_keys(context, record)
            if keys is None:
                unmatched.append(record)
                if len(unmatched) == _MAX_UNMATCHED_RECORDS:
                    raise columns.create_selection_error(context, list(unmatched[0]))
            if keys is None or record.get(keys[0]) is None or record.get(keys[1]) is None:
                context.record_skip(line_number, "records without both languages")
            elif any(
                is_review_label(key) and key not in keys and is_unreviewed_value(key, field)
                for key, field in record.items()
            ):
                context.record_skip(line_number, "unreviewed translations")
            else:
                yield (
                    _get_text(context, line_number, record, keys[0]),
                    _get_text(context, line_number, record, keys[1]),
                )
    if keys is None and unmatched:
        raise columns.create_selection_error(context, list(unmatched[0]))


def _parse_values(
    context: ReaderContext, lines: Iterator[str], may_be_document: bool
) -> Iterator[tuple[int, Any]]:
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            context.record_skip(line_number, "empty lines")
            continue
        if (may_be_document or (line_number == 1 and line[0] == "[")) and not _is_json(line):
            line = _read_document(context, line_number, chain([line], lines))
        may_be_document = False
        try:
            value = _decode_json(line)
        except json.JSONDecodeError as error:
            raise context.create_error(
                line_number + error.lineno - 1,
                f"invalid JSON ({error.msg}, at column {error.colno}). Fix or remove the record.",
            ) from error
        except (RecursionError, ValueError) as error:
            raise context.create_error(line_number, f"cannot parse this JSON ({error}).") from error
        if not isinstance(value, dict | list):
            raise context.create_error(
                line_number, f"{line[:40]!r} is not a record. Write one JSON object per line."
            )
        yield line_number, value


def _is_json(line: str) -> bool:
    try:
        _decode_json(line)
    except (RecursionError, ValueError):
        return False
    return True


def _read_document(context: ReaderContext, line_number: int, lines: Iterator[str]) -> str:
    chunks, character_count = [], 0
    for batch in batch_by_size(lines, lambda line: len(line) + 1, 1 << 20):
        chunks.append("\n".join(batch))
        if (character_count := character_count + len(chunks[-1])) > MAX_CHARACTERS:
            raise context.create_error(
                line_number,
                f"this JSON document is over {MAX_CHARACTERS:,} characters long. "
                "Write one record per line, so that it can be streamed.",
            )
    return "\n".join(chunks)


def _extract_records(context: ReaderContext, value: Any) -> Iterator[dict[str, Any]]:
    """Yield the records in `value`, flattened to keys such as `translation.en`."""
    if isinstance(value, dict):
        record = dict(_flatten_fields(value))
        record_lists = [item for item in record.values() if _is_record_list(item)]
        if record_lists and _find_keys(context, record) is None:
            yield from _extract_records(context, record_lists)  # A document with a sentence list.
        else:
            yield record
    elif _is_record_list(value):
        for item in value:
            yield from _extract_records(context, item)
    elif value:
        yield {str(position): item for position, item in enumerate(value, 1)}


def _is_record_list(value: Any) -> bool:
    return bool(value) and type(value) is list and all(type(item) in (dict, list) for item in value)


def _flatten_fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_fields(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _find_keys(context: ReaderContext, record: dict[str, Any]) -> tuple[str, str] | None:
    keys = list(record)
    if keys == ["1", "2"] and not context.columns:
        return "1", "2"
    indices = columns.parse_column_numbers(context) or columns.find_by_labels(context, keys)
    if indices is None and not context.columns:
        indices = columns.find_by_labels(context, [key.rpartition(".")[2] for key in keys])
    if indices is None or max(indices) >= len(keys):
        return None
    columns.check_not_row_ids(context, keys, indices, list(record.values()))
    return keys[indices[0]], keys[indices[1]]


def _get_text(context: ReaderContext, line_number: int, record: dict[str, Any], key: str) -> str:
    value = record[key]
    if isinstance(value, list | bool):
        raise context.create_error(
            line_number, f"{key} is {json.dumps(value)[:40]}, but a string was expected."
        )
    try:
        str(value).encode()
    except UnicodeEncodeError as error:
        raise context.create_error(
            line_number, f"{key} contains the unpaired surrogate {value[error.start]!r}. Remove it."
        ) from error
    return str(value)
