"""DrawingML: the text of slides, shapes, charts and SmartArt in all Office Open XML files."""

from collections.abc import Iterator

from lxml import etree
from lxml.etree import _Element as Element

from antiphon.corpus.formats.xml_stream import get_local_name
from antiphon.documents.formats.office.elements import (
    ensure_child,
    freeze_element,
    get_namespace,
    set_attributes,
)
from antiphon.documents.formats.office.locales import TargetLocale
from antiphon.documents.formats.office.package import TextUnit
from antiphon.documents.formats.office.paragraphs import (
    Dialect,
    Item,
    Markup,
    Paragraph,
    Style,
    Text,
)
from antiphon.documents.formats.office.plain_values import PlainValue

_NAMESPACES = (  # Transitional and Strict.
    "{http://schemas.openxmlformats.org/drawingml/2006/main}",
    "{http://purl.oclc.org/ooxml/drawingml/main}",
)
_INVISIBLE_ATTRIBUTES = {"lang", "altLang", "dirty", "err", "noProof", "smtClean", "smtId", "kern"}
# Series names and categories in charts, and the comments of PowerPoint before 2021.
_VALUE_PATHS = {
    "chartSpace": (
        *(f".//{{*}}{name}//{{*}}v" for name in ("strCache", "multiLvlStrCache", "strLit")),
        ".//{*}tx/{*}v",
        ".//{*}txData/{*}v",
        ".//{*}strDim//{*}pt",
    ),
    "cmLst": ("{*}cm/{*}text",),
}


def read_drawing_units(root: Element) -> Iterator[TextUnit]:
    dialect = _DrawingDialect()
    for paragraph in _iterate_elements(root, "p"):
        yield Paragraph(paragraph, dialect)
    for path in _VALUE_PATHS.get(get_local_name(root), ()):
        yield from map(PlainValue, root.iterfind(path))
    for properties in root.iter("{*}docPr", "{*}cNvPr"):  # They have the alternative text.
        names = filter(properties.get, ("title", "descr"))
        yield from (PlainValue(properties, attribute=name) for name in names)


def set_drawing_locale(root: Element, locale: TargetLocale) -> bool:
    """Set the language and direction of the text in a part. Return whether it changed."""
    is_changed = False
    for properties in _iterate_elements(root, "rPr", "endParaRPr", "defRPr"):
        if (label := properties.get("lang")) and locale.replaces_label(label):
            is_changed |= set_attributes(properties, {"lang": locale.tag})
    for paragraph in list(_iterate_elements(root, "p")) if locale.new_direction else ():
        flag = "1" if locale.new_direction == "rtl" else "0"
        is_changed |= set_attributes(ensure_child(paragraph, "pPr"), {"rtl": flag})
    return is_changed


def _iterate_elements(root: Element, *names: str) -> Iterator[Element]:
    return root.iter(*(namespace + name for namespace in _NAMESPACES for name in names))


class _DrawingDialect(Dialect):
    leading_names = frozenset({"pPr"})
    trailing_names = frozenset({"endParaRPr"})

    def read_paragraph(self, paragraph: Element) -> list[Item]:
        items: list[Item] = []
        for child in paragraph:
            if (name := get_local_name(child)) == "r":
                items.append(Text(child.findtext("{*}t", ""), child))
            elif name not in self.leading_names | self.trailing_names:
                items.append(Markup.from_element(child, None, "break" if name == "br" else "word"))
        return items

    def get_style(self, run: Element) -> Style:
        if (properties := run.find("{*}rPr")) is None:
            return Style()
        attributes = [item for item in properties.items() if item[0] not in _INVISIBLE_ATTRIBUTES]
        return Style([*attributes, *map(freeze_element, properties)])

    def append_text(self, parent: Element, text: str) -> None:
        etree.SubElement(parent, f"{get_namespace(parent)}t").text = text
