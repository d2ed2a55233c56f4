"""The XLIFF `DocumentFormat`. Each `<trans-unit>` (1.2) or `<segment>` (2) is a segment."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from antiphon.corpus.formats.xml_corpora import MACHINE_SEGMENT, MACHINE_TARGET
from antiphon.documents.edits import Edit, apply_edits
from antiphon.documents.formats.attributes import (
    create_declaration_edits,
    set_attribute,
    set_attributes,
)
from antiphon.documents.formats.language_labels import (
    find_label_conflict,
    format_relabel_warning,
    is_other_language,
)
from antiphon.documents.formats.text_format import TextFormat
from antiphon.documents.formats.xliff.inline import InlineContent, parse_inline_content
from antiphon.documents.formats.xliff.notes import (
    create_note_edits,
    escape_text,
    format_note,
    format_warning_note,
    get_indent,
)
from antiphon.documents.formats.xliff.states import get_max_length, has_translation, is_locked
from antiphon.documents.packed_list import PackedList
from antiphon.documents.passages import serialize_passage
from antiphon.documents.segments import Segment, Translation
from antiphon.text.languages import get_scripts, to_language_tag
from antiphon.text.translation_memory import TranslationMemory
from antiphon.text.xml_tree import Node, iterate_xml

_INVALID_XML_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_UNITS = ("trans-unit", "unit")
_CONTAINERS = ("file", "body", "group")
# The state attributes are on <target> in version 1.2, and on <segment> in version 2.
_MEMORY_TARGET = {"state": "translated", "state-qualifier": "leveraged-tm"}
_MEMORY_SEGMENT = {"state": "translated", "subState": "antiphon:memory"}


class _PendingSegment(NamedTuple):
    unit: Node
    element: Node  # The <trans-unit> or <segment>.
    source: Node
    target: Node | None
    is_target_foreign: bool = False
    marker: Node | None = None  # The empty <mrk> to fill, if `target` is partly translated.


class _PendingUnit(NamedTuple):
    node: Node
    segments: dict[str, _PendingSegment]  # By id.
    # Its translations into another language: as notes, or as `<alt-trans>` with an offset.
    archive_notes: list[str]
    archive_targets: list[tuple[int, str]]


class XliffFormat(TextFormat):
    """A segment id is the unit id, followed by `/` and the id of a `<segment>` or `<mrk>`."""

    has_picklable_segments = True

    def extract_segments(self, text: str) -> Iterator[Segment]:
        self._fixed_edits = create_declaration_edits(text)  # Independent of the translations.
        self._units = PackedList[_PendingUnit](get_weight=lambda unit: 4 * len(unit.segments))
        self._labels: list[tuple[Node, str]] = []  # Each declared target language.
        labeled: set[Node] = set()
        foreign_count = 0
        for node, ancestors in iterate_xml(self.source, _is_unit):
            path = [*ancestors, node]
            # The root is last, and has the files without units.
            for element in ancestors or [node, *node.elements]:
                if element not in labeled and (element is path[0] or element.tag == "file"):
                    labeled.add(element)
                    self._read_labels(element, is_root=element is path[0])
            if ancestors:
                unit = _PendingUnit(node, {}, [], [])
                attributes = {
                    name: value for item in path for name, value in item.attributes.items()
                }
                yield from self._extract_unit(unit, attributes)
                foreign_count += sum(item.is_target_foreign for item in unit.segments.values())
                if unit.segments:
                    self._units.append(unit)
        for node, declared in self._labels:
            if conflict := find_label_conflict(declared, self.context, foreign_count):
                raise self.source.create_error(node.start, conflict)
        if foreign_count:
            name, language = self.context.name, self.context.target_language
            location = "<alt-trans> or <note> elements"
            self.warnings.append(format_relabel_warning(name, foreign_count, language, location))

    def find_in_memory(self, segment: Segment, memory: TranslationMemory) -> str | None:
        """Match only a source without inline codes, since `memory` does not store them."""
        assert isinstance(segment.template, InlineContent)
        source = segment.template.plain_text
        target = None if source is None else memory.get(source)
        return None if target is None or _INVALID_XML_CHARACTER.search(target) else target

    def merge_text(self, translations: Mapping[str, Translation]) -> str:
        edits = (
            edit for unit in self._units for edit in self._create_unit_edits(unit, translations)
        )
        fixed_edits = sorted(self._fixed_edits, key=_get_range)
        return apply_edits(self.source.text, heapq.merge(edits, fixed_edits, key=_get_range))

    def _create_unit_edits(
        self, unit: _PendingUnit, translations: Mapping[str, Translation]
    ) -> list[Edit]:
        edits: list[Edit] = []
        notes = list(unit.archive_notes)
        for segment_id, pending in unit.segments.items():
            if translation := translations.get(segment_id):
                edits += self._create_segment_edits(pending, translation)
                notes += (format_warning_note(unit.node, item) for item in translation.warnings)
            elif pending.target and pending.is_target_foreign:
                edits.append(Edit.from_text(pending.target.start, pending.target.end, ""))
        # The markers of one target each set its state, in the same range.
        edits = list({_get_range(edit): edit for edit in edits}.values())
        edits += (Edit.from_text(offset, offset, markup) for offset, markup in unit.archive_targets)
        edits += create_note_edits(self.source.text, unit.node, notes)
        return sorted(edits, key=_get_range)

    def _read_labels(self, node: Node, is_root: bool) -> None:
        """Validate the root or a `<file>`, and update its languages."""
        if is_root:
            if node.tag != "xliff":
                message = f"the root is <{node.name}>, so this is not XLIFF."
                raise self.source.create_error(node.start, message)
            self._is_version_1 = not node.attributes.get("version", "").startswith("2")
        if is_root and not self._is_version_1:
            self._update_languages(node, "srcLang", "trgLang")
        elif not is_root and self._is_version_1:
            self._update_languages(node, "source-language", "target-language")

    def _update_languages(self, node: Node, source_attribute: str, target_attribute: str) -> None:
        source, target = self.context.languages
        if is_other_language(declared := node.attributes.get(source_attribute), source):
            raise self.source.create_error(
                node.start,
                f"{source_attribute} is {declared}, but this system translates from {source}. "
                "Use another system, or correct the attribute.",
            )
        declared = node.attributes.get(target_attribute)
        self._labels.append((node, declared or ""))
        if (not declared and get_scripts(target)) or is_other_language(declared, target):
            values = {target_attribute: to_language_tag(target)}
            self._fixed_edits.append(self._create_attribute_edit(node, values))

    def _extract_unit(
        self, pending_unit: _PendingUnit, attributes: dict[str, str]
    ) -> Iterator[Segment]:
        unit = pending_unit.node
        declared = attributes.get("target-language") or attributes.get("trgLang") or ""
        is_foreign = is_other_language(declared, self.context.target_language)
        children = [child for child in unit.elements if child.tag == "segment"]
        notes = (unit.find_child("notes") or unit).elements
        note_texts = tuple(note.text for note in notes if note.tag == "note")
        for element in children if unit.tag == "unit" else [unit]:
            source = element.find_child("seg-source") or element.find_child("source")
            if source is None:
                raise self.source.create_error(element.start, f"<{element.name}> has no <source>.")
            if attributes.get("translate") == "no" or not source.children:
                continue
            target = element.find_child("target")
            existing = target if target and has_translation(element, source, target) else None
            pending = _PendingSegment(unit, element, source, target, is_foreign and bool(existing))
            parts: list[tuple[_PendingSegment, Node | None]]
            if is_locked(element, target):
                if pending.is_target_foreign:
                    raise self.source.create_error(
                        element.start,
                        f"this translation into {declared} is final or approved, and this system "
                        f"translates into {self.context.target_language}. Correct the target "
                        "language if it is wrong, or translate a file without targets.",
                    )
                parts = [(pending, target)] if target else []
            elif existing and is_foreign:
                self._archive_target(pending_unit, existing, declared)
                parts = [(pending, None)]
            else:
                parts = _split_partial_target(pending) or [(pending, existing)]
            for part, existing in parts:
                nodes = dict.fromkeys(filter(None, [unit, element, part.marker]))
                ids = (node.attributes.get("mid") or node.attributes.get("id") for node in nodes)
                segment_id = self.create_segment_id("/".join(filter(None, ids)))
                if existing is None:
                    pending_unit.segments[segment_id] = part
                content = self._parse_content(part.source, attributes)
                yield Segment(
                    segment_id,
                    content.to_passage(),
                    target=self._parse_content(existing, attributes).to_passage()
                    if existing
                    else None,
                    line=self.source.get_line_number(part.source.start),
                    notes=note_texts,
                    max_length=get_max_length(attributes),
                    template=content,
                )

    def _parse_content(self, node: Node, inherited: dict[str, str]) -> InlineContent:
        preserves_space = (inherited | node.attributes).get("xml:space") == "preserve"
        return parse_inline_content(self.source.text, node, preserves_space)

    def _create_segment_edits(
        self, pending: _PendingSegment, translation: Translation
    ) -> Iterator[Edit]:
        _, element, source, target, _, marker = pending
        text, content = self.source.text, serialize_passage(translation.target, escape_text)
        if marker and target:
            yield self._create_attribute_edit(target, MACHINE_TARGET)
            markup = f"{_get_start_tag(text, marker)}{content}</{marker.name}>"
            yield Edit.from_text(marker.start, marker.end, markup)
            return
        name, language = f"{source.prefix}target", self.context.target_language
        tag = _get_start_tag(text, target) if target else f"<{name}>"
        if target and is_other_language(target.attributes.get("xml:lang"), language):
            tag = set_attribute(tag, "xml:lang", to_language_tag(language))
        if "xml:space" in source.attributes:
            tag = set_attribute(tag, "xml:space", source.attributes["xml:space"])
        if self._is_version_1:
            tag = set_attributes(tag, _MEMORY_TARGET if translation.from_memory else MACHINE_TARGET)
        markup = f"{tag}{content}</{name}>"
        if target:
            yield Edit.from_text(target.start, target.end, markup)
        else:
            yield Edit.from_text(source.end, source.end, get_indent(text, source) + markup)
        if element.tag == "segment":
            state = _MEMORY_SEGMENT if translation.from_memory else MACHINE_SEGMENT
            yield self._create_attribute_edit(element, state)

    def _archive_target(self, pending_unit: _PendingUnit, target: Node, language: str) -> None:
        """Copy `target`, which is in another `language`, to `<alt-trans>` or `<note>`."""
        unit = pending_unit.node
        text, prefix = self.source.text, unit.prefix
        if unit.tag == "unit":
            note = format_note(unit, {"category": language}, target.text)
            pending_unit.archive_notes.append(note)
            return
        tag = set_attribute(text[target.start : target.inner_start], "xml:lang", language)
        content = tag + text[target.inner_start : target.end]
        markup = f"{get_indent(text, target)}<{prefix}alt-trans>{content}</{prefix}alt-trans>"
        pending_unit.archive_targets.append((target.end, markup))

    def _create_attribute_edit(self, node: Node, values: dict[str, str]) -> Edit:
        tag = set_attributes(self.source.text[node.start : node.inner_start], values)
        return Edit.from_text(node.start, node.inner_start, tag)


def _is_unit(node: Node, ancestors: Sequence[Node]) -> bool:
    return node.tag in _UNITS and all(item.tag in _CONTAINERS for item in ancestors[1:])


def _get_range(edit: Edit) -> tuple[int, int]:
    return edit.start, edit.end


def _get_start_tag(text: str, node: Node) -> str:
    return text[node.start : node.inner_start].removesuffix(">").removesuffix("/") + ">"


def _split_partial_target(pending: _PendingSegment) -> list[tuple[_PendingSegment, Node | None]]:
    """Return each marked segment with its translation, if only some of them have one."""
    sources, targets = _index_markers(pending.source), _index_markers(pending.target)
    parts = [
        (
            pending._replace(source=source, marker=marker),
            marker if has_translation(marker, source, marker) else None,
        )
        for marker_id, source in sources.items()
        if (marker := targets.get(marker_id)) and source.children
    ]
    is_partial = len({existing is None for _, existing in parts}) == 2
    return parts if is_partial else []


def _index_markers(node: Node | None) -> dict[str | None, Node]:
    """Return the `<mrk mtype="seg">` elements under `node`, by `mid`."""
    markers = {}
    for child in node.elements if node else ():
        is_marker = child.tag == "mrk" and child.attributes.get("mtype") == "seg"
        markers.update({child.attributes.get("mid"): child} if is_marker else _index_markers(child))
    return markers
