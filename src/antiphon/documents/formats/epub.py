"""The EPUB `DocumentFormat`. Content documents are translated as HTML."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from posixpath import dirname, join, normpath
from urllib.parse import unquote

from lxml.etree import _Element as Element

from antiphon.corpus.formats.xml_stream import get_local_name
from antiphon.documents.formats.html.handler import HtmlFormat
from antiphon.documents.formats.office.elements import set_attributes
from antiphon.documents.formats.office.locales import set_metadata_language
from antiphon.documents.formats.office.package import PackageFormat, TextUnit, TranslationLookup
from antiphon.documents.formats.office.plain_values import PlainValue
from antiphon.documents.formats.registry import get_format
from antiphon.documents.formats.unsupported import create_encryption_error
from antiphon.documents.segments import Segment, Translation
from antiphon.text.languages import to_language_tag

_CONTAINER_PART, _ENCRYPTION_PART = "META-INF/container.xml", "META-INF/encryption.xml"
_PACKAGE_TYPE, _NCX_TYPE = "application/oebps-package+xml", "application/x-dtbncx+xml"
_HTML_TYPES = ("application/xhtml+xml", "text/html", "text/x-oeb1-document")
_TEXT_PATHS = (
    *("{*}metadata//{*}title", "{*}metadata//{*}description"),  # In the package document.
    *("{*}docTitle/{*}text", ".//{*}navLabel/{*}text"),  # In the NCX table of contents.
)
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


class _ContentDocument(HtmlFormat):
    adds_charset = False  # XML defaults to UTF-8, and EPUB 2 does not allow `<meta charset>`.


@dataclass(eq=False)
class _ChapterTranslations(Mapping[str, Translation]):
    """A view of a book's translations, by the ids of `segments` in the chapter `part_name`."""

    part_name: str
    segments: Sequence[Segment]
    find_translation: TranslationLookup

    def __getitem__(self, segment_id: str) -> Translation:
        if translation := self.find_translation(f"{self.part_name}:{segment_id}"):
            return translation
        raise KeyError(segment_id)

    def __iter__(self) -> Iterator[str]:
        return (segment.id for segment in self.segments if segment.id in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class EpubFormat(PackageFormat):
    """A chapter is parsed again in `merge`, so only one is in memory at a time."""

    def iterate_segments(self) -> Iterator[Segment]:
        yield from super().iterate_segments()
        for part_name in self._chapter_names:
            for segment in self._parse_chapter(part_name)[1]:
                yield replace(segment, id=f"{part_name}:{segment.id}", line=None)

    def list_parts(self) -> list[str]:
        rootfiles = self.parse_part(_CONTAINER_PART).iter("{*}rootfile")
        package_names = [
            rootfile.get("full-path", "")
            for rootfile in rootfiles
            if rootfile.get("media-type", _PACKAGE_TYPE) == _PACKAGE_TYPE
        ]
        if not package_names:
            raise self.archive.create_error(_CONTAINER_PART, "no package document is listed")
        media_types = {
            name: media_type
            for package_name in package_names
            for name, media_type in self._read_manifest(package_name)
        }
        if _ENCRYPTION_PART in self.archive.part_names:  # It also lists obfuscated fonts.
            references = self.parse_part(_ENCRYPTION_PART).iter("{*}CipherReference")
            if any(unquote(reference.get("URI", "")) in media_types for reference in references):
                raise create_encryption_error(self.context.name)
        self._chapter_names = [name for name in media_types if media_types[name] != _NCX_TYPE]
        ncx_names = [name for name in media_types if media_types[name] == _NCX_TYPE]
        return list(dict.fromkeys(package_names + ncx_names))

    def read_units(self, root: Element) -> Iterator[TextUnit]:
        for path in _TEXT_PATHS:
            yield from map(PlainValue, root.iterfind(path))

    def update_part(self, root: Element) -> bool:
        if (locale := self.locale) is None:
            return False
        is_changed = set_metadata_language(root, locale)
        for element in root.iter("{*}package", "{*}ncx", "{*}title", "{*}description"):
            if (label := element.get(_XML_LANG)) and locale.replaces_label(label):
                is_changed |= set_attributes(element, {_XML_LANG: to_language_tag(locale.code)})
        if get_local_name(root) == "package" and root.get("version", "").startswith("3"):
            for spine in root.iterfind("{*}spine") if locale.new_direction else ():
                values = {"page-progression-direction": str(locale.new_direction)}
                is_changed |= set_attributes(spine, values)
        return is_changed

    def write_parts(self, find_translation: TranslationLookup) -> dict[str, bytes]:
        replacements = super().write_parts(find_translation)
        for part_name in self._chapter_names:
            chapter, segments = self._parse_chapter(part_name)
            translations = _ChapterTranslations(part_name, segments, find_translation)
            replacements[part_name] = chapter.merge(translations)
        return replacements

    def _parse_chapter(self, part_name: str) -> tuple[_ContentDocument, Sequence[Segment]]:
        context = replace(self.context, name=f"{self.context.name}, {part_name}", encoding="utf-8")
        chapter = _ContentDocument(get_format("html"), context)
        return chapter, chapter.extract(self.archive.read_part(part_name))

    def _read_manifest(self, package_name: str) -> Iterator[tuple[str, str]]:
        """Yield the name and media type of each part with text."""
        root = self.parse_part(package_name)
        spine_ids = {reference.get("idref") for reference in root.iter("{*}itemref")}
        part_names = set(self.archive.part_names)
        for item in root.iterfind("{*}manifest/{*}item"):
            path = unquote(item.get("href", "").partition("#")[0])
            name, media_type = normpath(join(dirname(package_name), path)), item.get("media-type")
            # A missing part is an error only if it is in the reading order.
            is_required = name in part_names or item.get("id") in spine_ids
            if is_required and media_type in (*_HTML_TYPES, _NCX_TYPE):
                yield name, media_type
