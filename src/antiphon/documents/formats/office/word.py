"""WordprocessingML: the paragraphs and language labels of a DOCX file."""

from collections.abc import Iterator

import regex
from lxml import etree
from lxml.etree import _Element as Element

from antiphon.corpus.formats.xml_stream import get_local_name
from antiphon.documents.formats.language_labels import get_direction
from antiphon.documents.formats.office.elements import (
    XML_SPACE,
    ensure_child,
    freeze_element,
    get_attribute,
    get_namespace,
    set_attributes,
)
from antiphon.documents.formats.office.locales import TargetLocale
from antiphon.documents.formats.office.paragraphs import (
    Container,
    Content,
    Dialect,
    Item,
    Markup,
    Paragraph,
    Style,
    TagKind,
    Text,
)
from antiphon.documents.formats.office.word_fields import (
    FieldState,
    find_unclosed_fields,
    has_prose_result,
)

_CONTAINERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "dir", "bdo"}
# Word recomputes proofing marks and page breaks, and a soft hyphen belongs to the source word.
_DISCARDED = {"proofErr", "lastRenderedPageBreak", "softHyphen"}
_KINDS: dict[str, TagKind] = {
    **dict.fromkeys(("br", "cr", "tab", "ptab", "oMathPara"), "break"),
    **dict.fromkeys(("fldSimple", "oMath", "object", "pgNum", "sdt", "sym"), "word"),
}
_INVISIBLE_PROPERTIES = {"lang", "noProof", "kern", "bCs", "iCs", "szCs", "rtl", "cs"}
# Converters from PDF adjust the spacing of each word. A point or more is deliberate.
_SMALL_SPACING = regex.compile(r"-?1?\d")  # In twentieths of a point.
# Word fills these content controls from a data source or a list.
_COMPUTED_CONTROLS = {"dataBinding", "date", "dropDownList", "comboBox", "checkbox", "citation"}
_LANGUAGE_ATTRIBUTES = {"western": "val", "asian": "eastAsia", "complex": "bidi"}
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
# The schema fixes the order of properties. These follow `lang`, `rtl` and `bidi`.
_AFTER_LANG = {"eastAsianLayout", "specVanish", "oMath", "rPrChange"}
_AFTER_RTL = {"cs", "em", "lang", *_AFTER_LANG}
_AFTER_BIDI = {
    *("adjustRightInd", "snapToGrid", "spacing", "ind", "contextualSpacing", "mirrorIndents"),
    *("suppressOverlap", "jc", "textDirection", "textAlignment", "textboxTightWrap"),
    *("outlineLvl", "divId", "cnfStyle", "rPr", "sectPr", "pPrChange"),
}


def is_word_part(root: Element) -> bool:
    return "/wordprocessingml/" in get_namespace(root)


def read_word_paragraphs(root: Element) -> Iterator[Paragraph]:
    namespace = get_namespace(root)
    controls = filter(_is_computed_control, root.iter(f"{namespace}sdt"))
    excluded = {paragraph for control in controls for paragraph in control.iter(f"{namespace}p")}
    dialect = _WordDialect(root)
    for element in root.iter(f"{namespace}p"):
        paragraph = Paragraph(element, dialect)  # An excluded one can open or close a field.
        if element not in excluded:
            yield paragraph


def _is_computed_control(control: Element) -> bool:
    properties = control.iterfind("{*}sdtPr/*")
    return not _COMPUTED_CONTROLS.isdisjoint(map(get_local_name, properties))


class _WordDialect(Dialect):
    leading_names = frozenset({"pPr", "smartTagPr", "customXmlPr"})

    def __init__(self, root: Element) -> None:
        self._namespace = get_namespace(root)
        self._unclosed_fields = find_unclosed_fields(root)
        self._states: dict[Element | None, FieldState] = {}  # Each text box is a separate story.
        self._field_markup: Markup | None = None  # The latest, which opened at `_field_depth`.
        self._field_depth = 0

    def read_paragraph(self, paragraph: Element) -> list[Item]:
        story = next(paragraph.iterancestors("{*}txbxContent"), None)
        if story not in self._states:
            self._states[story] = FieldState(self._unclosed_fields)
        self._fields = self._states[story]
        return self._read_items(paragraph)

    def get_style(self, run: Element) -> Style:
        return Style(
            freeze_element(element, ("hint",))
            for properties in run.iterchildren("{*}rPr")
            for element in properties
            if _is_visible_property(element)
        )

    def append_text(self, parent: Element, text: str) -> None:
        if get_local_name(parent) != "r":
            parent = etree.SubElement(parent, f"{self._namespace}r")
        etree.SubElement(parent, f"{self._namespace}t", {XML_SPACE: "preserve"}).text = text

    def _read_items(self, parent: Element) -> list[Item]:
        items: list[Item] = []
        for child in parent:
            name = get_local_name(child)
            if name == "r":
                self._read_run(child, items)
            elif name in self.leading_names or name in _DISCARDED:
                continue
            elif not self._fields.is_protected and (content := _find_content(child)) is not None:
                link_name = "a" if name in ("hyperlink", "fldSimple") else ""
                items.append(Container(child, content, self._read_items(content), link_name))
            else:
                self._add_markup(child, None, items)
        return items

    def _read_run(self, run: Element, items: list[Item]) -> None:
        for child in run:
            name = get_local_name(child)
            if name == "rPr" or name in _DISCARDED:
                continue
            if self._fields.is_protected or name not in ("t", "noBreakHyphen", "ruby"):
                self._add_markup(child, run, items)
            elif name == "ruby":  # The pronunciation does not apply to the translation.
                texts = child.iterfind("{*}rubyBase//{*}t")
                items += (Text(element.text or "", run) for element in texts)
            else:
                items.append(Text(child.text or "" if name == "t" else "\u2011", run))

    def _add_markup(self, element: Element, run: Element | None, items: list[Item]) -> None:
        """Append `element` to `items`. The protected content of a field forms one item."""
        fields = self._fields
        was_protected, depth = fields.is_protected, fields.depth
        fields.consume_element(element)
        if not was_protected and fields.depth == depth:
            markup = _convert_element(element, run)
            previous = items[-1] if items else None
            if isinstance(previous, Markup) and _is_invisible_pair(previous, markup):
                previous.contents += markup.contents
                previous.kind, previous.name = "hidden", ""
            else:
                items.append(markup)
            return
        if not (was_protected and items and self._field_markup is items[-1] is not None):
            self._field_markup, self._field_depth = Markup([], "hidden"), depth
            items.append(self._field_markup)
        markup = self._field_markup
        markup.contents.append(Content(element, run))
        markup.name = f"field {min(fields.depth, self._field_depth)}"
        if fields.depth == self._field_depth:
            markup.kind = "word" if fields.is_visible else "hidden"
        else:
            markup.kind = "open" if fields.depth > self._field_depth else "close"


def _find_content(element: Element) -> Element | None:
    """Return the parent of the runs in `element`, if it is a container of translatable text."""
    name = get_local_name(element)
    if name == "sdt" and not _is_computed_control(element):
        return element.find("{*}sdtContent")
    is_prose_field = name == "fldSimple" and has_prose_result(get_attribute(element, "instr"))
    return element if is_prose_field or name in _CONTAINERS else None


def _convert_element(element: Element, run: Element | None) -> Markup:
    name = get_local_name(element)
    if name.endswith(("Start", "End")):  # A bookmark, a commented range or a tracked move.
        range_name = name.removesuffix("Start").removesuffix("End") + get_attribute(element, "id")
        kind: TagKind = "open" if name.endswith("Start") else "close"
        return Markup.from_element(element, run, kind, range_name)
    is_inline = name == "drawing" and element.find("{*}inline") is not None
    return Markup.from_element(element, run, "word" if is_inline else _KINDS.get(name, "hidden"))


def _is_invisible_pair(first: Markup, second: Markup) -> bool:
    """Check for two hidden items or an empty range, which need only one tag."""
    is_empty_range = (first.kind, second.kind) == ("open", "close") and first.name == second.name
    return is_empty_range or first.kind == second.kind == "hidden"


def _is_visible_property(element: Element) -> bool:
    name = get_local_name(element)
    if name == "spacing":
        return not _SMALL_SPACING.fullmatch(get_attribute(element, "val"))
    if name == "rFonts":
        return any(not key.endswith("}hint") for key in element.attrib)
    return name not in _INVISIBLE_PROPERTIES


def set_word_locale(root: Element, locale: TargetLocale) -> bool:
    """Set the language and direction of the text in a part. Return whether it changed."""
    namespace = get_namespace(root)
    if get_local_name(root) == "styles":
        defaults = ensure_child(ensure_child(root, "docDefaults"), "rPrDefault")
        ensure_child(ensure_child(defaults, "rPr"), "lang", _AFTER_LANG)
    names = [namespace + name for name in ("val", _LANGUAGE_ATTRIBUTES[locale.script_class])]
    is_changed = False
    for label in root.iter(f"{namespace}lang", f"{namespace}themeFontLang"):
        values = {name: locale.tag for name in names if locale.replaces_label(label.get(name, ""))}
        is_changed |= set_attributes(label, values)
    if locale.new_direction == "ltr":
        for flag in root.iter(f"{namespace}bidi", f"{namespace}rtl"):
            is_changed |= set_attributes(flag, {f"{namespace}val": "0"})
    elif get_direction(locale.code) == "rtl":
        for flag in list(_ensure_direction_flags(root)):
            is_changed |= set_attributes(flag, {f"{namespace}val": "1"})
    return is_changed


def _ensure_direction_flags(root: Element) -> Iterator[Element]:
    namespace = get_namespace(root)
    for paragraph in list(root.iter(f"{namespace}p")):
        yield ensure_child(ensure_child(paragraph, "pPr"), "bidi", _AFTER_BIDI)
    for run in list(root.iter(f"{namespace}r")):
        if any(_RIGHT_TO_LEFT.search(text.text or "") for text in run.iterchildren("{*}t")):
            yield ensure_child(ensure_child(run, "rPr"), "rtl", _AFTER_RTL)
