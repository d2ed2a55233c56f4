"""Readers for string catalogs: two files that are joined by key, or one `.xcstrings` file."""

from collections.abc import Iterator

from antiphon.catalogs.locale_labels import check_label
from antiphon.catalogs.registry import FORMATS_BY_SUFFIX, parse_catalog
from antiphon.catalogs.tree import Catalog, format_key_path, iterate_values
from antiphon.catalogs.xcstrings import XcstringsCatalog, format_unit_path, split_xcstrings
from antiphon.corpus.formats.keyed_units import KeyedUnit
from antiphon.corpus.formats.path_resolution import get_suffix
from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.errors import AntiphonError
from antiphon.files import read_text
from antiphon.text.languages import Pair, score_language_match
from antiphon.text.source_text import SourceText


def read_catalog_pairs(source: ReaderContext, target: ReaderContext) -> Iterator[Pair]:
    """Yield the reviewed translations of the keys that both files have, in the source's order."""
    catalogs = _read_catalog(source, 0), _read_catalog(target, 1)
    pairs = list(_join_catalogs(*catalogs, source))
    if not pairs:
        raise AntiphonError(f"{source.name} and {target.name} have no translated key in common.")
    return iter(pairs)


def read_xcstrings_pairs(context: ReaderContext) -> Iterator[Pair]:
    source, languages = _read_source(context), context.languages
    # The original language can have no units, so it is always the one that is looked up by key.
    if not score_language_match(languages[1], XcstringsCatalog(source).source_language):
        return _join_catalogs(*split_xcstrings(source, languages), context)
    pairs = _join_catalogs(*split_xcstrings(source, (languages[1], languages[0])), context)
    return ((translation, original) for original, translation in pairs)


def is_json_catalog(context: ReaderContext) -> bool:
    """Return whether a `.json` file is one object of strings, and not a list of records."""
    try:
        root = parse_catalog(_read_source(context), "json").root
    except AntiphonError:  # The reader of records reports the error.
        return False
    arrays = (node.children for node in root.children or () if node.is_closed and node.children)
    return not any(items[0].children for items in arrays)


def read_catalog_units(context: ReaderContext) -> Iterator[KeyedUnit]:
    """Yield the values of a target-language file. Each unit's source is its key."""
    catalog = _read_catalog(context, 1)
    for path, node, text, needs_review in iterate_values(catalog.root):
        line_number = catalog.source.get_line_number(node.body_start)
        yield KeyedUnit(line_number, "", format_key_path(path), text, not needs_review)


def read_xcstrings_units(context: ReaderContext) -> Iterator[KeyedUnit]:
    """Yield the target language's values. Each unit's source is its key."""
    source, target = split_xcstrings(_read_source(context), context.languages)
    language_paths = {path[:4] for path, *_ in iterate_values(source.root)}
    for path, node, text, needs_review in iterate_values(target.root):
        if path[:4] in language_paths and not node.is_empty:
            yield KeyedUnit(0, "", format_unit_path(path), text, not needs_review)


def _read_source(context: ReaderContext) -> SourceText:
    text = read_text(context.path, context.encoding)
    return SourceText(context.name, text.replace("\r\n", "\n").replace("\r", "\n"))


def _read_catalog(context: ReaderContext, side: int) -> Catalog:
    catalog = parse_catalog(_read_source(context), FORMATS_BY_SUFFIX[get_suffix(context.path)])
    check_label(catalog, context.languages[side], ("--from", "--to")[side])
    return catalog


def _join_catalogs(source: Catalog, target: Catalog, context: ReaderContext) -> Iterator[Pair]:
    translations = {
        path: (text, needs_review)
        for path, node, text, needs_review in iterate_values(target.root)
        if not node.is_empty
    }
    for path, node, text, _ in iterate_values(source.root):
        translation, needs_review = translations.get(path, ("", False))
        line_number = source.source.get_line_number(node.body_start)
        if not translation.strip() or not text.strip():
            context.record_skip(line_number, "untranslated keys")
        elif needs_review:
            context.record_skip(line_number, "unreviewed translations")
        else:
            yield text, translation
