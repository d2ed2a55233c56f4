"""Reading the existing translations of a catalog or corpus, to check them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from antiphon.corpus.formats.path_resolution import parse_path_pair
from antiphon.corpus.reading import list_corpus_files, read_pairs
from antiphon.documents.document import Document
from antiphon.documents.formats.base import DocumentContext, TargetFile
from antiphon.documents.formats.registry import FORMATS, detect_format, get_suffix
from antiphon.documents.segments import Segment
from antiphon.documents.translating import read_document
from antiphon.files import get_display_name
from antiphon.text.languages import Languages
from antiphon.text.spans import has_same_spans

_PLURAL_FORM_ID = re.compile(r"(.*)\[\d+\]", re.DOTALL)


class ExistingTranslation(NamedTuple):
    file: str  # the one that has the translation
    id: str
    line: int | None
    source: str
    translation: str
    max_length: int | None = None


def read_existing_translations(
    name: str, languages: Languages, encoding: str = "utf-8"
) -> Iterator[ExistingTranslation]:
    """Yield the translations of `name`: a bilingual catalog, `SOURCE,TARGET` catalogs or a corpus.

    Unlike a corpus reader, a catalog's reader includes unreviewed entries, ids and length limits.
    """
    paths = [Path(name)] if Path(name).is_file() else parse_path_pair(name)
    if paths and (translations := _read_catalog(paths, languages, encoding)):
        yield from translations
        return
    # The corpus readers also handle a catalog in the opposite direction, or reject its languages.
    files = list_corpus_files(name, languages)
    file = get_display_name(files[-1])
    for pair_number, pair in enumerate(read_pairs(name, languages, encoding), 1):
        yield ExistingTranslation(file, str(pair_number), None, *pair)


def _read_catalog(
    paths: list[Path], languages: Languages, encoding: str
) -> list[ExistingTranslation]:
    """Return the translated segments of `paths`, or [] if they are not in a catalog format."""
    suffix, is_pair = get_suffix(paths[0]), len(paths) == 2
    if not any(
        suffix in spec.suffixes and (spec.updates_target if is_pair else spec.is_bilingual)
        for spec in FORMATS
    ):
        return []
    data = read_document(paths[0])
    spec = detect_format(suffix, data)
    if spec is None or not spec.is_catalog:
        return []
    target_file = TargetFile(str(paths[1]), read_document(paths[1])) if is_pair else None
    context = DocumentContext(str(paths[0]), languages, encoding, target_file=target_file)
    segments = Document(data, spec, context).segments
    # The last form of a PO entry has the plural source.
    plural_sources = {
        match[1]: segment.text
        for segment in segments
        if spec.name == "po" and (match := _PLURAL_FORM_ID.fullmatch(segment.id))
    }

    def select_source(segment: Segment, target: str) -> str:
        """Return the plural source for a singular that adds the number, as gettext allows."""
        match = _PLURAL_FORM_ID.fullmatch(segment.id)
        plural = plural_sources.get(match[1]) if match else None
        return plural if plural and not has_same_spans(segment.text, target) else segment.text

    return [
        # A segment's line number refers to the source file.
        ExistingTranslation(
            str(paths[-1]),
            segment.id,
            None if is_pair else segment.line,
            select_source(segment, target),
            target,
            segment.max_length,
        )
        for segment in segments
        if (target := segment.target_text) is not None
    ]
