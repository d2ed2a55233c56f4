"""Hypotheses and references in bilingual files, paired by key for scoring."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from antiphon.corpus.formats.catalogs import (
    is_json_catalog,
    read_catalog_units,
    read_xcstrings_units,
)
from antiphon.corpus.formats.keyed_units import KeyedUnit
from antiphon.corpus.formats.path_resolution import get_file_format
from antiphon.corpus.formats.po import read_po_units
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.xml_corpora import read_xliff_units
from antiphon.corpus.formats.xml_stream import read_root_name
from antiphon.corpus.reading import read_pairs
from antiphon.errors import AntiphonError
from antiphon.files import get_display_name
from antiphon.metrics.reading import read_sentences
from antiphon.progress import log
from antiphon.text.lines import to_single_line

_Key = tuple[str, str, int]  # The identifier, the source, and the number of earlier equal units.
_UNIT_READERS = {
    "po": read_po_units,
    "xliff": read_xliff_units,
    "catalog": read_catalog_units,
    "xcstrings": read_xcstrings_units,
}


def get_bilingual_format(path: str, encoding: str) -> str | None:
    """Return the format of `path`, or None if it is plain text or WMT markup."""
    file_format = get_file_format(Path(path))
    if file_format == "xml":
        root_name = read_root_name(ReaderContext(Path(path), ("", ""), encoding))
        return {"xliff": "xliff", "tmx": "tmx", "resources": "catalog"}.get(root_name or "")
    if file_format == "json" and is_json_catalog(ReaderContext(Path(path), ("", ""), encoding)):
        return "catalog"
    return None if file_format == "sgml" else file_format


def read_paired_units(
    translations: Sequence[str],
    references: Sequence[str],
    source_language: str | None,
    target_language: str,
    encoding: str,
) -> list[list[str]]:
    """Return each file's text for the units that have reviewed references, `translations` first.

    At least one file must be bilingual. A plain text file needs one line per unit of the last such
    file. An untranslated unit of `translations` is scored as an empty hypothesis.
    """
    paths = [*translations, *references]
    formats = {path: name for path in paths if (name := get_bilingual_format(path, encoding))}
    use_identifiers = len(set(formats.values())) == 1
    units = {
        path: _index_units(
            _read_units(path, name, source_language, target_language, encoding), use_identifiers
        )
        for path, name in formats.items()
    }
    origin = next(path for path in reversed(paths) if path in formats)
    for path in paths:
        if path not in units:
            units[path] = _read_plain_units(path, units[origin], origin, encoding)
    keys = [
        key
        for key in units[origin]
        if all(
            (unit := units[path].get(key)) and unit.target and unit.is_reviewed
            for path in references
        )
    ]
    if not keys:
        raise AntiphonError(f"There are no reviewed translations in {', '.join(references)}.")
    for path in translations:
        if formats.get(path) in ("catalog", "xcstrings") and not units[path].keys().isdisjoint(
            keys
        ):
            # A string catalog omits the keys that are not translated.
            units[path] = dict.fromkeys(keys, KeyedUnit(0, "", "", "", False)) | units[path]
        if missing_keys := [key for key in keys if key not in units[path]]:
            raise AntiphonError(
                f"{path} lacks {len(missing_keys):,} of the references' {len(keys):,} units, such "
                f"as {missing_keys[0][1][:60]!r}. Translate the same source file as the references."
            )
        if empty_count := sum(not units[path][key].target for key in keys):
            log.warning(f"{path}: {empty_count:,} untranslated units are scored as empty.")
    if unscored_count := len(set().union(*units.values())) - len(keys):
        log.warning(
            f"Scoring {len(keys):,} units; {unscored_count:,} others have no reviewed reference."
        )
    return [[to_single_line(units[path][key].target) for key in keys] for path in paths]


def _read_units(
    path: str, file_format: str, source_language: str | None, target_language: str, encoding: str
) -> Iterator[KeyedUnit]:
    languages = source_language or "", target_language
    if file_format in _UNIT_READERS:
        return _UNIT_READERS[file_format](ReaderContext(Path(path), languages, encoding))
    if source_language is None:
        raise AntiphonError(
            f"{path} is a bilingual file, whose units are paired by their source text. Specify "
            "that text's language with --from."
        )
    return (KeyedUnit(0, "", *pair, True) for pair in read_pairs(path, languages, encoding))


def _index_units(units: Iterator[KeyedUnit], use_identifiers: bool) -> dict[_Key, KeyedUnit]:
    occurrences: Counter[tuple[str, str]] = Counter()
    indexed_units = {}
    for unit in units:
        name = unit.identifier if use_identifiers else "", " ".join(unit.source.split())
        indexed_units[(*name, occurrences[name])] = unit
        occurrences[name] += 1
    return indexed_units


def _read_plain_units(
    path: str, origin_units: dict[_Key, KeyedUnit], origin: str, encoding: str
) -> dict[_Key, KeyedUnit]:
    lines = read_sentences(path, encoding)
    if len(lines) != len(origin_units):
        raise AntiphonError(
            f"{get_display_name(path)} has {len(lines):,} lines but {origin} has "
            f"{len(origin_units):,} units. Line k must correspond to unit k."
        )
    return {
        key: unit._replace(target=line, is_reviewed=True)
        for (key, unit), line in zip(origin_units.items(), lines, strict=True)
    }
