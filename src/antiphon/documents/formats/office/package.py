"""The base class of formats that are a ZIP archive of XML parts."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from lxml import etree
from lxml.etree import _Element as Element

from antiphon.documents.formats.archive import Archive
from antiphon.documents.formats.base import DocumentFormat
from antiphon.documents.formats.office.locales import TargetLocale
from antiphon.documents.packed_list import pack_items
from antiphon.documents.passages import Passage, strip_tags
from antiphon.documents.segments import Segment, Translation, estimate_weight
from antiphon.text.spans import has_words

TranslationLookup = Callable[[str], Translation | None]  # By segment id.


class TextUnit(Protocol):
    """A paragraph or other text in a parsed part."""

    passage: Passage

    def write_target(self, target: Passage) -> None:
        """Replace the text in the tree with `target`, a translation of `passage`."""


class PackageFormat(DocumentFormat):
    """Parses one part at a time, in `extract` and again in `merge`, so no tree stays in memory.

    A part in which nothing changes is copied. A segment id is `PART:UNIT_NUMBER`.
    """

    @abstractmethod
    def list_parts(self) -> list[str]:
        """Validate `self.archive` and return the XML parts that can have text or languages."""

    @abstractmethod
    def read_units(self, root: Element) -> Iterable[TextUnit]:
        """Return the units of the part with this `root`."""

    @abstractmethod
    def update_part(self, root: Element) -> bool:
        """Update language labels and references after translation. Return whether any changed."""

    def extract(self, data: bytes) -> Sequence[Segment]:
        self._data, self.archive = data, Archive(data, self.context.name)
        for part_name in self.archive.part_names:  # Report corrupt data before translation starts.
            self.archive.read_part(part_name)
        self.locale = TargetLocale.from_languages(self.context.languages)
        self._part_names = self.list_parts()
        return pack_items(self.iterate_segments(), estimate_weight)

    def iterate_segments(self) -> Iterator[Segment]:
        for part_name in self._part_names:
            for unit_number, unit in enumerate(self.read_units(self.parse_part(part_name)), 1):
                if has_words(strip_tags(unit.passage)):
                    yield Segment(f"{part_name}:{unit_number}", unit.passage)

    def merge(self, translations: Mapping[str, Translation]) -> bytes:
        self.translated_parts = {
            key.rpartition(":")[0]
            for key, item in translations.items()
            if item.target != item.segment.source
        }
        if not self.translated_parts:
            return self._data
        return self.archive.replace_parts(self.write_parts(translations.get))

    def write_parts(self, find_translation: TranslationLookup) -> dict[str, bytes]:
        """Return the parts that change."""
        replacements = {}
        for part_name in self._part_names:
            root = self.parse_part(part_name)
            if is_translated := part_name in self.translated_parts:
                self._write_units(part_name, root, find_translation)
            if self.update_part(root) or is_translated:
                tree = root.getroottree()
                replacements[part_name] = etree.tostring(
                    tree,
                    encoding="UTF-8",
                    xml_declaration=True,
                    standalone=tree.docinfo.standalone or None,
                )
        return replacements

    def _write_units(
        self, part_name: str, root: Element, find_translation: TranslationLookup
    ) -> None:
        # Writing a unit with markup moves elements that contain other units, so it is deferred.
        deferred = []
        for unit_number, unit in enumerate(self.read_units(root), 1):
            translation = find_translation(f"{part_name}:{unit_number}")
            if translation is None or translation.target == unit.passage:
                continue
            if all(isinstance(part, str) for part in unit.passage):
                unit.write_target(translation.target)
            else:
                deferred.append((unit, translation.target))
        for unit, target in deferred:
            unit.write_target(target)

    def parse_part(self, part_name: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True)
        try:
            return etree.fromstring(self.archive.read_part(part_name), parser)
        except etree.XMLSyntaxError as error:
            raise self.archive.create_error(
                part_name, f"not well-formed XML ({error.msg})"
            ) from error
