"""The `DocumentFormat` for DOCX and PPTX, which XLSX extends."""

from collections.abc import Iterator
from posixpath import normpath

from lxml.etree import _Element as Element

from antiphon.corpus.formats.xml_stream import get_local_name
from antiphon.documents.formats.office.drawing import read_drawing_units, set_drawing_locale
from antiphon.documents.formats.office.locales import set_metadata_language
from antiphon.documents.formats.office.package import PackageFormat, TextUnit
from antiphon.documents.formats.office.word import (
    is_word_part,
    read_word_paragraphs,
    set_word_locale,
)

_RELATIONSHIPS_PART = "_rels/.rels"
_MAIN_ELEMENTS = {"docx": "document", "pptx": "presentation", "xlsx": "workbook"}
# These hold no displayed text. Other programs own the custom XML.
_EXCLUDED_DIRECTORIES = {"customxml", "_xmlsignatures", "theme", "media", "embeddings", "activex"}


class OoxmlFormat(PackageFormat):
    """Finds text by its XML vocabulary, so it depends on no producer's part names."""

    def list_parts(self) -> list[str]:
        self.main_part = main_part = self._find_main_part()
        other_parts = [
            name
            for name in self.archive.part_names
            if name.lower().endswith(".xml")
            and _EXCLUDED_DIRECTORIES.isdisjoint(name.lower().split("/"))
        ]
        return list(dict.fromkeys([main_part, *other_parts]))

    def read_units(self, root: Element) -> Iterator[TextUnit]:
        if is_word_part(root):
            yield from read_word_paragraphs(root)
        yield from read_drawing_units(root)

    def update_part(self, root: Element) -> bool:
        if (locale := self.locale) is None:
            return False
        is_changed = is_word_part(root) and set_word_locale(root, locale)
        return is_changed | set_drawing_locale(root, locale) | set_metadata_language(root, locale)

    def _find_main_part(self) -> str:
        for relationship in self.parse_part(_RELATIONSHIPS_PART).iter("{*}Relationship"):
            if relationship.get("Type", "").endswith("/officeDocument"):
                part_name = normpath(relationship.get("Target", "")).lstrip("/")
                actual = get_local_name(self.parse_part(part_name))
                if actual != (expected := _MAIN_ELEMENTS[self.spec.name]):
                    cause = f"a {self.spec.name} file has <{expected}> here, not <{actual}>"
                    raise self.archive.create_error(part_name, cause)
                return part_name
        raise self.archive.create_error(_RELATIONSHIPS_PART, "no main document is listed")
