"""The `DocumentFormat` for ODT, ODP and ODS."""

import re
from collections.abc import Iterator, Sequence

from lxml.etree import _Element as Element

from antiphon.documents.formats.office.elements import get_attribute, set_attributes
from antiphon.documents.formats.office.formulas import ReferencedTexts
from antiphon.documents.formats.office.locales import TargetLocale, set_metadata_language
from antiphon.documents.formats.office.odf_text import OFFICE, STYLE, TABLE, TEXT, OdfDialect
from antiphon.documents.formats.office.package import PackageFormat, TextUnit
from antiphon.documents.formats.office.paragraphs import Paragraph
from antiphon.documents.formats.office.plain_values import PlainValue
from antiphon.documents.formats.office.workbook_graph import read_ods_graph
from antiphon.documents.formats.unsupported import create_encryption_error
from antiphon.documents.passages import Passage, strip_tags
from antiphon.documents.segments import Segment

_FO = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"
_MANIFEST_PART = "META-INF/manifest.xml"
_PARAGRAPHS = (f"{TEXT}p", f"{TEXT}h")
# Slide headers and footers, and the heading that an updated table of contents gets.
_PLAIN_TEXTS = ("{*}header-decl", "{*}footer-decl", f"{TEXT}index-title-template")
_SVG = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}"
_ALTERNATIVE_TEXTS = (f"{_SVG}title", f"{_SVG}desc")
_CELLS = (f"{TABLE}table-cell", f"{TABLE}covered-table-cell")
_FORMULAS = "//@*[local-name()='formula' or local-name()='condition' or local-name()='expression']"
_VALUE_ATTRIBUTES = {
    f"{TABLE}filter-condition": f"{TABLE}value",
    f"{TABLE}filter-set-item": f"{TABLE}value",
    f"{TABLE}data-pilot-field": f"{TABLE}source-field-name",
}
# A cell reference or a string, or else a quoted column label, as in `SUM('Sales')`.
_LABEL = re.compile(r"""\[[^\]]*+\]|"[^"]*+"|'((?:[^']|'')++)'""")


class OdfFormat(PackageFormat):
    def extract(self, data: bytes) -> Sequence[Segment]:
        self._referenced = ReferencedTexts()
        segments = super().extract(data)
        self.warnings += self._referenced.list_warnings(self.context.name)
        return segments

    def list_parts(self) -> list[str]:
        if _MANIFEST_PART in self.archive.part_names:
            manifest = self.parse_part(_MANIFEST_PART)
            if manifest.find(".//{*}encryption-data") is not None:
                raise create_encryption_error(self.context.name)
        if self.spec.name == "ods":
            self._collect_references(self.parse_part("content.xml"))
        other_parts = [
            name
            for name in self.archive.part_names
            if name in ("styles.xml", "meta.xml")
            or (name.endswith("/content.xml") and self._is_chart(name))
        ]
        return ["content.xml", *other_parts]

    def read_units(self, root: Element) -> Iterator[TextUnit]:
        dialect = OdfDialect(root)
        changes = root.iter(f"{TEXT}tracked-changes", f"{TABLE}tracked-changes")
        deleted = {paragraph for element in changes for paragraph in element.iter(*_PARAGRAPHS)}
        for element in root.iter(*_PARAGRAPHS):
            parent = element.getparent()
            if element in deleted or parent is None:
                continue
            if parent.tag not in _CELLS:
                yield Paragraph(element, dialect)
            elif _is_text_cell(parent):
                paragraph = _CellParagraph(element, dialect)
                if not self._referenced.is_referenced(strip_tags(paragraph.passage)):
                    yield paragraph
        yield from map(PlainValue, root.iter(*_PLAIN_TEXTS, *_ALTERNATIVE_TEXTS))

    def update_part(self, root: Element) -> bool:
        if (locale := self.locale) is None:
            return False
        is_changed = _set_style_language(root, locale) | set_metadata_language(root, locale)
        if locale.new_direction:
            is_changed |= _set_style_direction(root, locale.new_direction)
        return is_changed

    def _is_chart(self, part_name: str) -> bool:
        """Tell a chart from other embedded objects, which are displayed as stored images."""
        return self.parse_part(part_name).find(f"{OFFICE}body/{OFFICE}chart") is not None

    def _collect_references(self, root: Element) -> None:
        conditions = [get_attribute(element, "value") for element in root.iter("{*}condition")]
        for formula in {*map(str, root.xpath(_FORMULAS)), *conditions}:
            self._referenced.add_formula(formula)
            for label in filter(None, _LABEL.findall(formula)):
                self._referenced.add_text(label.replace("''", "'"))
        for element in root.iter(*_VALUE_ATTRIBUTES):
            self._referenced.add_text(element.get(_VALUE_ATTRIBUTES[element.tag], ""))
        for element in root.iter(f"{TABLE}table", f"{TABLE}named-range"):
            self._referenced.add_name(element.get(f"{TABLE}name", ""))
        if self._referenced.reads_spelling:
            dialect = OdfDialect(root)

            def read_texts(cell: Element) -> list[str]:
                paragraphs = cell.iterchildren(*_PARAGRAPHS) if _is_text_cell(cell) else ()
                return [strip_tags(Paragraph(item, dialect).passage) for item in paragraphs]

            for text in read_ods_graph(root, read_texts).find_parsed_texts():
                self._referenced.add_text(text)


class _CellParagraph(Paragraph):
    def write_target(self, target: Passage) -> None:
        super().write_target(target)
        cell = self.element.getparent()
        cell.set(f"{OFFICE}value-type", "string")  # Otherwise, a reader can guess the type.
        cell.attrib.pop(f"{OFFICE}string-value", None)  # It would override the paragraphs.


def _is_text_cell(cell: Element) -> bool:
    """Exclude the displayed value of a formula, number or date."""
    value_type = cell.get(f"{OFFICE}value-type", "string")
    return value_type == "string" and cell.get(f"{TABLE}formula") is None


def _set_style_language(root: Element, locale: TargetLocale) -> bool:
    is_western = locale.script_class == "western"
    prefix, suffix = (_FO, "") if is_western else (STYLE, f"-{locale.script_class}")
    language, country = f"{prefix}language{suffix}", f"{prefix}country{suffix}"
    is_changed = False
    for properties in root.iterfind(f".//{STYLE}text-properties"):
        label = properties.get(language, "zxx")  # The code for no language.
        if label == "zxx":
            is_stale = _is_default_style(properties)
        else:
            region = properties.get(country, "none")
            is_stale = locale.replaces_label(label if region == "none" else f"{label}-{region}")
        if is_stale:
            properties.attrib.update({language: locale.language, country: locale.region})
            properties.attrib.pop(f"{prefix}script{suffix}", None)
            properties.attrib.pop(f"{STYLE}rfc-language-tag{suffix}", None)
            is_changed = True
    return is_changed


def _set_style_direction(root: Element, direction: str) -> bool:
    name, mode = f"{STYLE}writing-mode", "rl-tb" if direction == "rtl" else "lr-tb"
    is_changed = False
    for properties in root.iterfind(f".//{STYLE}paragraph-properties"):
        if _is_default_style(properties) or properties.get(name) in ("lr-tb", "rl-tb", "page"):
            is_changed |= set_attributes(properties, {name: mode})
    return is_changed


def _is_default_style(properties: Element) -> bool:
    return properties.getparent().tag == f"{STYLE}default-style"
