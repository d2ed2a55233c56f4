"""An XML tree with source offsets, which lxml does not provide.

Expat fetches no external entities, and entity references are kept unexpanded.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from xml.parsers import expat

from antiphon.text.source_text import SourceText, compute_character_offsets

_MAX_DEPTH = 200
_CHUNK_BYTES = 1 << 14


@dataclass(eq=False, slots=True)
class Node:
    """An element or, if `name` is empty, a comment, processing instruction or entity reference."""

    name: str  # Includes the namespace prefix.
    attributes: dict[str, str]
    start: int
    inner_start: int = 0
    inner_end: int = 0
    end: int = 0
    children: list["Node | str"] = field(default_factory=list)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        offsets = self.start, self.inner_start, self.inner_end, self.end
        return Node, (self.name, self.attributes, *offsets, self.children)

    @property
    def tag(self) -> str:
        return self.name.rpartition(":")[2]

    @property
    def prefix(self) -> str:
        return self.name.removesuffix(self.tag)

    @property
    def elements(self) -> list["Node"]:
        return [child for child in self.children if isinstance(child, Node) and child.name]

    @property
    def text(self) -> str:
        """The character data of all descendants."""
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def find_child(self, tag: str) -> "Node | None":
        """Return the first child with the local name `tag` and this element's prefix."""
        return next((child for child in self.elements if child.name == self.prefix + tag), None)


def iterate_xml(
    source: SourceText, is_detached: Callable[[Node, Sequence[Node]], bool]
) -> Iterator[tuple[Node, Sequence[Node]]]:
    """Parse `source`, and yield elements with their ancestors in the order in which they end.

    They are the elements for which `is_detached(element, ancestors)` is true, which are left out
    of the tree to bound its memory, and finally the root.
    """
    data = source.text.encode()
    offsets = compute_character_offsets(data)
    parser = expat.ParserCreate("utf-8")
    stack = [Node("", {}, 0)]
    # Expat reports only where events start. These (node, field) pairs get the next event's start.
    pending_offsets: list[tuple[Node, str]] = []
    detached: list[tuple[Node, Sequence[Node]]] = []

    def record_offset() -> int:
        offset = offsets[parser.CurrentByteIndex]
        while pending_offsets:
            setattr(*pending_offsets.pop(), offset)
        return offset

    def handle_start(name: str, attributes: dict[str, str]) -> None:
        node = Node(name, attributes, record_offset())
        if len(stack) > _MAX_DEPTH:
            raise source.create_error(node.start, f"elements are nested over {_MAX_DEPTH} deep.")
        stack[-1].children.append(node)
        stack.append(node)
        pending_offsets.append((node, "inner_start"))

    def handle_end(name: str) -> None:
        node = stack.pop()
        node.inner_end, node.end = record_offset(), len(source.text)
        pending_offsets.append((node, "end"))
        if (ancestors := stack[1:]) and is_detached(node, ancestors):
            detached.append((node, ancestors))
            stack[-1].children.pop()

    def handle_text(text: str) -> None:
        record_offset()
        stack[-1].children.append(text)

    def handle_other(markup: str) -> None:
        node = Node("", {}, record_offset())
        stack[-1].children.append(node)
        pending_offsets.append((node, "end"))

    parser.StartElementHandler, parser.EndElementHandler = handle_start, handle_end
    parser.CharacterDataHandler, parser.DefaultHandler = handle_text, handle_other
    parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = record_offset
    try:
        for start in range(0, len(data), _CHUNK_BYTES):
            parser.Parse(data[start : start + _CHUNK_BYTES], False)
            yield from detached[:-1]  # The end offset of the last one may still be pending.
            del detached[:-1]
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise source.create_line_error(
            error.lineno,
            f"not well-formed XML ({expat.ErrorString(error.code)}, at column {error.offset + 1}). "
            "Correct the file or export it again.",
        ) from error
    yield from detached
    yield stack[0].elements[0], []
