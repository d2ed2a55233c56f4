"""Range replacements in a text. Everything outside the ranges is preserved exactly."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from io import StringIO
from itertools import islice, pairwise

from antiphon.documents.packed_list import Packable, PackedList
from antiphon.documents.passages import InlineTag, Passage, serialize_passage


@dataclass(frozen=True, slots=True)
class Edit(Packable):
    """Replaces `text[start:end]` with `render(translations)`, given one per passage."""

    start: int
    end: int
    passages: list[Passage]
    render: Callable[[list[Passage]], str]
    # If true, the range keeps its original spelling when the translations equal `passages`.
    skip_if_unchanged: bool = True
    segment_ids: Sequence[str] = ()  # One per passage, if the file has ids.
    max_length: int | None = None  # Of each translation, in characters.

    @classmethod
    def from_passage(
        cls, start: int, end: int, passage: Passage, escape: Callable[[str], str] = str
    ) -> "Edit":
        """Replace the range with the translation of `passage`, escaped by `escape`."""
        return cls(start, end, [passage], partial(_render_passage, escape))

    @classmethod
    def from_text(cls, start: int, end: int, text: str) -> "Edit":
        """Replace the range with the constant `text`."""
        return cls(start, end, [], lambda _: text, skip_if_unchanged=False)


def _render_passage(escape: Callable[[str], str], targets: list[Passage]) -> str:
    return serialize_passage(targets[0], escape)


def list_passages(edits: Iterable[Edit]) -> list[Passage]:
    return [passage for edit in edits for passage in edit.passages]


def apply_edits(text: str, edits: Iterable[Edit], translations: Iterable[Passage] = ()) -> str:
    """Apply non-overlapping `edits`, with one translation for each of `list_passages(edits)`."""
    remaining = iter(translations)
    # Edits are rendered as they arrive, so that a generator's edits are never all in memory.
    starts, ends, replacements = array("q"), array("q"), PackedList[str]()
    for edit in edits:
        targets = list(islice(remaining, len(edit.passages)))
        if not edit.skip_if_unchanged or targets != edit.passages:
            starts.append(edit.start)
            ends.append(edit.end)
            replacements.append(edit.render(targets))
    rendered: Iterable[tuple[int, int, str]] = zip(starts, ends, replacements, strict=True)
    if any(first > second for first, second in pairwise(zip(starts, ends, strict=True))):
        rendered = sorted(rendered, key=lambda item: item[:2])
    output, offset = StringIO(), 0
    for start, end, replacement in rendered:
        output.write(text[offset:start] + replacement)
        offset = end
    output.write(text[offset:])
    return output.getvalue()


def embed_tag_edits(edit: Edit, find_edits: Callable[[InlineTag], list[Edit]]) -> Edit:
    """Extend `edit` to the text inside its tags, such as an image's `alt`.

    `find_edits` returns edits with offsets in a tag's raw markup.
    """
    tags = (part for passage in edit.passages for part in passage if isinstance(part, InlineTag))
    tag_edits = {tag: edits for tag in dict.fromkeys(tags) if (edits := find_edits(tag))}
    if not tag_edits:
        return edit

    def render_with_tags(targets: list[Passage]) -> str:
        remaining = iter(targets[len(edit.passages) :])
        new_tags: dict[str | InlineTag, InlineTag] = {
            tag: replace(tag, raw=apply_edits(tag.raw, edits, remaining))
            for tag, edits in tag_edits.items()
        }
        outer_targets = targets[: len(edit.passages)]
        return edit.render([[new_tags.get(part, part) for part in item] for item in outer_targets])

    embedded = [passage for edits in tag_edits.values() for passage in list_passages(edits)]
    return replace(edit, passages=edit.passages + embedded, render=render_with_tags)
