"""Reader for WMT SGML, one file per side. The files are not XML: `&` and `<` may be unescaped."""

import re
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import zip_longest
from typing import NamedTuple
from xml.sax.saxutils import unescape

from antiphon.corpus.formats.reader_context import ReaderContext
from antiphon.errors import AntiphonError
from antiphon.files import read_lines
from antiphon.files.reading import MAX_LINE_CHARACTERS
from antiphon.text.languages import Pair
from antiphon.text.lines import to_single_line

_TAG = re.compile(r"<(/?seg|doc)(\s[^<>]*|/)?>", re.IGNORECASE)
_ENTITIES = {"&quot;": '"', "&apos;": "'"}


class SgmlSegment(NamedTuple):
    line_number: int
    document_id: str
    system_id: str  # The system or translator.
    segment_id: str
    # Character offsets of the raw segment content in the file.
    start: int
    end: int
    text: str = ""

    @property
    def name(self) -> str:
        return format_segment_name(self.document_id, self.segment_id)


def format_segment_name(document_id: str | None, segment_id: str | None) -> str:
    """Return the name that identifies a segment across files and in error messages."""
    return f"segment {segment_id} of document {document_id!r}"


def read_sgml(source_context: ReaderContext, target_context: ReaderContext) -> Iterator[Pair]:
    """Yield each source segment with its first reference. The segment IDs must match in order."""
    contexts = source_context, target_context
    for source, target in zip_longest(*map(read_first_version, contexts)):
        if source is None or target is None:
            longer, shorter = contexts[::-1] if source is None else contexts
            extra = source or target
            raise longer.create_error(
                extra.line_number, f"{extra.name} is missing from {shorter.name}."
            )
        if source.name != target.name:
            raise source_context.create_error(
                source.line_number,
                f"{source.name} does not match {target.name} at line {target.line_number} of "
                f"{target_context.name}. Both files must have the same segments in the same order.",
            )
        yield source.text, target.text


def read_first_version(context: ReaderContext) -> Iterator[SgmlSegment]:
    """Yield the segments of each document's first `sysid`, skipping additional references."""
    first_system_ids: dict[str, str] = {}
    for segment in parse_segments(read_lines(context.path, context.encoding), context):
        if first_system_ids.setdefault(segment.document_id, segment.system_id) == segment.system_id:
            yield segment
        else:
            context.record_skip(segment.line_number, "segments of additional references")


def parse_segments(lines: Iterable[str], context: ReaderContext) -> Iterator[SgmlSegment]:
    """Yield every `<seg>` in `lines`. Offsets assume that each line is followed by one LF."""
    document_id = system_id = ""
    segment: SgmlSegment | None = None  # The open segment, if any.
    buffer = StringIO()  # Its content on previous lines.
    offset, has_text, has_segments = 0, False, False
    for line_number, line in enumerate(lines, 1):
        position, has_text = 0, has_text or bool(line.strip())
        for tag in _TAG.finditer(line):
            tag_name = tag[1].lower()
            if (tag_name == "/seg") != (segment is not None):
                raise _create_tag_error(context, segment.line_number if segment else line_number)
            if tag_name == "doc":
                document_id = get_attribute(tag[0], "docid")
                system_id = get_attribute(tag[0], "sysid")
            elif segment is None:
                buffer, position, has_segments = StringIO(), tag.end(), True
                segment_id, start = get_attribute(tag[0], "id"), offset + position
                segment = SgmlSegment(line_number, document_id, system_id, segment_id, start, start)
                if tag[0].endswith("/>"):
                    yield segment
                    segment = None
            else:
                text = to_single_line(buffer.getvalue() + line[position : tag.start()])
                text = unescape(re.sub(" +", " ", text).strip(" "), _ENTITIES)
                yield segment._replace(end=offset + tag.start(), text=text)
                segment = None
        if segment:
            buffer.write(f"{line[position:]} ")
            if buffer.tell() > MAX_LINE_CHARACTERS:
                message = f"no </seg> follows in {MAX_LINE_CHARACTERS:,} characters; add it."
                raise context.create_error(segment.line_number, message)
        offset += len(line) + 1
    if segment:
        raise _create_tag_error(context, segment.line_number)
    if has_text and not has_segments:
        raise AntiphonError(f"{context.name} has no <seg>. If it is plain text, rename it to .txt.")


def get_attribute(tag: str, name: str) -> str:
    """Return the unquoted value of attribute `name` in the start `tag`, or "" if it is absent."""
    match = re.search(
        rf"""\s{name}\s*=\s*("[^"]*"|'[^']*'|[^\s>]+?(?=\s|/?>))""", tag, re.IGNORECASE
    )
    return match[1].strip("\"'") if match else ""


def _create_tag_error(context: ReaderContext, line_number: int) -> AntiphonError:
    return context.create_error(
        line_number, "<seg> and </seg> do not pair up. Add the missing tag."
    )
