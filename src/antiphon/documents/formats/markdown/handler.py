"""The Markdown `DocumentFormat`."""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import accumulate, groupby

from antiphon.documents.edits import Edit, apply_edits, embed_tag_edits, list_passages
from antiphon.documents.formats.html.attribute_text import find_markup_edits
from antiphon.documents.formats.html.handler import create_html_edits
from antiphon.documents.formats.html.tokenizer import tokenize_html
from antiphon.documents.formats.markdown.anchors import LinkedAnchors, create_slug, find_defined_ids
from antiphon.documents.formats.markdown.directives import find_parameter_ranges, find_title_ranges
from antiphon.documents.formats.markdown.embedded_text import (
    create_front_matter_edits,
    create_title_edits,
    find_link_edits,
)
from antiphon.documents.formats.markdown.jsx import JsxSyntaxError
from antiphon.documents.formats.markdown.parser import Block, Event, parse_blocks, parse_events
from antiphon.documents.formats.markdown.writer import MarkdownWriter, find_link_labels
from antiphon.documents.formats.text_format import ProseFormat
from antiphon.documents.line_wrapping import get_display_width
from antiphon.documents.packed_list import PackedList
from antiphon.documents.passages import InlineTag, Passage
from antiphon.documents.segments import estimate_passage_weight

_MIN_WRAP_WIDTH = 40
_NON_PROSE_ELEMENTS = ("HtmlBlock", "Html", "CodeBlock", "MetadataBlock", "FlowJsx")
_HEADINGS = ("Heading", "SetextHeading")


class MarkdownFormat(ProseFormat):
    is_mdx = False

    def create_edits(self, text: str) -> Iterator[Edit]:
        blocks, events = self._parsed
        create_html = partial(_create_html_block_edits, text, events, self.context.source_language)
        front_matter_edits: list[Edit] = []
        title_ranges = find_title_ranges(text)
        for event in events:
            if event.name == "MetadataBlock":
                front_matter_edits += create_front_matter_edits(text, event.start, event.end)
            elif event.name == "FlowJsx":
                title_ranges += find_parameter_ranges(text, event.start, event.end)
        taken: list[tuple[int, int]] = []
        if title_ranges:
            taken += ((block.start, block.end) for block in blocks)
            taken += ((edit.start, edit.end) for edit in create_html())
            taken += (item[3:] for item in events if item.name in ("CodeBlock", "MetadataBlock"))
        return heapq.merge(
            create_html(),
            self._create_block_edits(text, blocks),
            front_matter_edits,
            create_title_edits(text, list(_remove_overlaps(title_ranges, taken))),
            key=lambda edit: edit.start,
        )

    def select_anchors(self, data: bytes, anchors: LinkedAnchors) -> list[str]:
        self.source, slug_counts = self.read_source(data, self.context.name), Counter[str]()
        headings = (block.passage for block in self._parsed[0] if block.kind in _HEADINGS)
        slugs = (create_slug(heading, slug_counts) for heading in headings)
        return sorted(fragment for slug in slugs for fragment in anchors.find_fragments(slug))

    @cached_property
    def _parsed(self) -> tuple[PackedList[Block], PackedList[Event]]:
        """The blocks of prose, and the events of `_NON_PROSE_ELEMENTS`."""
        text, non_prose_events = self.source.text, PackedList[Event]()

        def record_event(event: Event) -> Event:
            if event.name in _NON_PROSE_ELEMENTS:
                non_prose_events.append(event)
            return event

        events = map(record_event, parse_events(text, self.is_mdx))
        blocks = parse_blocks(text, events, self.context.source_language)
        try:
            packed = PackedList(blocks, lambda block: estimate_passage_weight(block.passage))
        except JsxSyntaxError as error:
            raise self.source.create_error(error.offset, str(error)) from error
        return packed, non_prose_events

    def _create_block_edits(self, text: str, blocks: Iterable[Block]) -> Iterator[Edit]:
        writer = MarkdownWriter(find_link_labels(text), self.context.source_language, self.is_mdx)
        anchors, defined_ids = LinkedAnchors(), find_defined_ids(text)
        anchors.add_links(text, is_external=False)
        for fragment in self.context.linked_anchors:
            anchors.add_fragment(fragment)
        slug_counts: Counter[str] = Counter()
        for block in blocks:
            lines = f"{block.margin or ''}{text[block.start : block.end]}".split("\n")
            max_width = max(_MIN_WRAP_WIDTH, *map(get_display_width, lines))
            render = partial(writer.render_block, block, max_width)
            if block.kind in _HEADINGS and (
                ids := anchors.find_fragments(create_slug(block.passage, slug_counts)) - defined_ids
            ):
                render = partial(_render_with_anchors, ids, render)
            edit = Edit(block.start, block.end, [block.passage], render)
            yield embed_tag_edits(edit, self._find_tag_edits)

    def _find_tag_edits(self, tag: InlineTag) -> list[Edit]:
        if tag.raw.startswith(("![", "]")):
            return find_link_edits(tag.raw)
        if not tag.raw.startswith("<"):
            return []
        if self.is_mdx:
            return list(
                create_title_edits(tag.raw, find_parameter_ranges(tag.raw, 0, tag.raw.find(">")))
            )
        return find_markup_edits(tag.raw, self.context.source_language)


class MdxFormat(MarkdownFormat):
    is_mdx = True


def _remove_overlaps(
    ranges: list[tuple[int, int]], taken: list[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """Yield the `ranges` that overlap neither an earlier one nor any of `taken`."""
    taken = sorted(taken)
    max_ends = [0, *accumulate((end for _, end in taken), max)]
    previous_end = 0
    for start, end in sorted(ranges):
        if start >= max(previous_end, max_ends[bisect_left(taken, (end, 0))]):
            previous_end = end
            yield start, end


def _render_with_anchors(
    ids: set[str], render: Callable[[list[Passage]], str], targets: list[Passage]
) -> str:
    """Append the source heading's ids, so that links to it still work."""
    return render(targets) + "".join(f'<a id="{name}"></a>' for name in sorted(ids))


def _create_html_block_edits(text: str, events: Iterable[Event], language: str) -> Iterator[Edit]:
    """Parse each HTML block as HTML, without the margin of its list or block quote."""
    for is_html, group in groupby(events, key=lambda event: event.name == "Html"):
        if is_html:
            lines = list(group)
            html = "".join(text[line.start : line.end] for line in lines)
            margin = text[lines[0].end : lines[1].start] if lines[1:] else ""
            edits = list(create_html_edits(html, tokenize_html(html, language)[0], language))
            render = partial(_render_html_block, html, edits, margin)
            yield Edit(lines[0].start, lines[-1].end, list_passages(edits), render)


def _render_html_block(html: str, edits: list[Edit], margin: str, targets: list[Passage]) -> str:
    block = apply_edits(html, edits, targets)
    return block[:-1].replace("\n", f"\n{margin}") + block[-1]
