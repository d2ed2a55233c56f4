"""WMT test sets in XML or SGML. The output is the submission file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from html import escape
from itertools import chain
from pathlib import Path

from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.corpus.formats.sgml import get_attribute, parse_segments
from antiphon.corpus.formats.xml_stream import collapse_whitespace
from antiphon.documents.edits import Edit, apply_edits
from antiphon.documents.formats.attributes import create_declaration_edits, set_attribute
from antiphon.documents.formats.language_labels import is_other_language
from antiphon.documents.formats.text_format import ProseFormat
from antiphon.documents.packed_list import PackedList
from antiphon.documents.passages import Passage, join_strings
from antiphon.text.languages import to_language_tag
from antiphon.text.xml_tree import Node, iterate_xml

_SYSTEM_NAME = "Antiphon"
_SET_OR_DOCUMENT = re.compile(r"<(/?(?:src|ref|tst)set|doc)(\s[^<>]*)?>", re.IGNORECASE)
_escape_text = partial(escape, quote=False)

_SourceSegment = tuple[str, int, int, Passage]  # The id, range and text of a <seg>.


class WmtFormat(ProseFormat):
    """Segment ids have the form `DOCUMENT/SEGMENT`."""

    def create_edits(self, text: str) -> Iterator[Edit]:
        tags = list(_SET_OR_DOCUMENT.finditer(text))
        is_sgml = any(tag[1].lower() != "doc" for tag in tags)
        edits = self._create_sgml_edits(tags) if is_sgml else self._create_xml_edits()
        return chain(create_declaration_edits(text), edits)

    def _create_sgml_edits(self, tags: list[re.Match[str]]) -> Iterator[Edit]:
        """Turn the `<srcset>` into a `<tstset>`, with translations replacing the sources."""
        for tag in tags:
            name = tag[1].lower()
            if name == "doc":
                new_tag = set_attribute(tag[0], "sysid", _SYSTEM_NAME)
            elif name == "srcset":
                self._check_source_language(get_attribute(tag[0], "srclang"), tag.start())
                language = to_language_tag(self.context.target_language)
                new_tag = set_attribute(f"<tstset{tag[2] or ''}>", "trglang", language)
            elif name == "/srcset":
                new_tag = "</tstset>"
            else:
                message = f"this is a <{name}>; use the task's <srcset> file."
                raise self.source.create_error(tag.start(), message)
            yield Edit.from_text(*tag.span(), new_tag)
        reader_context = ReaderContext(Path(self.context.name), self.context.languages)
        for segment in parse_segments(self.source.text.split("\n"), reader_context):
            passage = join_strings([segment.text])
            edit = Edit.from_passage(segment.start, segment.end, passage, _escape_text)
            yield replace(edit, segment_ids=[f"{segment.document_id}/{segment.segment_id}"])

    def _create_xml_edits(self) -> Iterator[Edit]:
        segments = PackedList[_SourceSegment]()  # Of the current document.
        for node, ancestors in iterate_xml(
            self.source, lambda node, _: node.name in ("doc", "seg")
        ):
            if (root := ancestors[0] if ancestors else node).name != "dataset":
                raise self.source.create_error(
                    root.start,
                    f"the root is <{root.name}>, so this is not a WMT test set. "
                    "Specify its format with --format.",
                )
            if node.name == "doc":
                yield from self._create_hypothesis_edits(node, segments)
                segments = PackedList()
            elif any(ancestor.name == "src" for ancestor in ancestors):
                segment_id, passage = node.attributes.get("id", ""), self._parse_segment(node)
                segments.append((segment_id, node.inner_start, node.inner_end, passage))

    def _create_hypothesis_edits(
        self, document: Node, segments: Iterable[_SourceSegment]
    ) -> Iterator[Edit]:
        """Insert a `<hyp>` with the layout of the document's `<src>`, one segment at a time."""
        if (source := document.find_child("src")) is None:
            raise self.source.create_error(document.start, "this <doc> has no <src>.")
        self._check_source_language(source.attributes.get("lang"), source.start)
        versions = [node for node in document.elements if node.name in ("src", "ref", "hyp")]
        if any(node.attributes.get("system") == _SYSTEM_NAME for node in versions):
            raise self.source.create_error(
                document.start,
                f'this <doc> already has a <hyp> with system="{_SYSTEM_NAME}"; '
                "rename or delete it.",
            )
        # The schema requires <hyp> after these elements and before <supplemental>.
        text, offset, base = self.source.text, versions[-1].end, source.inner_start
        indent = re.search(r"\s*\Z", text[max(source.start - 80, 0) : source.start])
        language = escape(to_language_tag(self.context.target_language))
        start_tag = f'{indent[0] if indent else ""}<hyp system="{_SYSTEM_NAME}" lang="{language}">'
        yield Edit.from_text(offset, offset, start_tag)
        for segment_id, start, end, passage in segments:
            if base <= start <= source.inner_end:
                edit = Edit.from_passage(start - base, end - base, passage, _escape_text)
                render = partial(apply_edits, text[base:end], [edit])
                ids = [f"{document.attributes.get('id', '')}/{segment_id}"]
                yield Edit(
                    offset, offset, [passage], render, skip_if_unchanged=False, segment_ids=ids
                )
                base = end
        yield Edit.from_text(offset, offset, f"{text[base : source.inner_end]}</hyp>")

    def _parse_segment(self, segment: Node) -> Passage:
        for child in segment.children:
            if isinstance(child, Node) and not self.source.text.startswith("<!--", child.start):
                message = "a <seg> can contain only text. Write < as &lt; and & as &amp;."
                raise self.source.create_error(child.start, message)
        return join_strings([collapse_whitespace(segment.text)])

    def _check_source_language(self, declared: str | None, offset: int) -> None:
        expected = self.context.source_language
        if declared != "any" and is_other_language(declared, expected):
            raise self.source.create_error(
                offset,
                f"the source language is {declared}, but this system translates from {expected}. "
                "Use another system, or correct the attribute.",
            )
