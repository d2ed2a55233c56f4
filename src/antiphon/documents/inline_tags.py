"""Conversion between passages and strings with numbered tags: `<g1>`, `</g1>` and `<x2/>`."""

import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from itertools import count

from antiphon.documents.line_wrapping import unwrap_lines
from antiphon.documents.packed_list import Packable
from antiphon.documents.passages import InlineTag, Passage, get_kind, join_strings, strip_tags
from antiphon.text.lines import to_single_line
from antiphon.text.spans import LETTER, preserves_spans

_TAG = re.compile(r"(</?g\d+>|<x\d+/>)")
_LETTERS = re.compile(f"{LETTER}+")
_LINK_NAMES = ("a", "Link")  # In HTML and Markdown.
# Control characters, surrogates and noncharacters, which XML cannot represent.
_INVALID_CHARACTERS = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def sanitize_translation(translation: str) -> str:
    """Reduce `translation` to one line that every format can store."""
    return _INVALID_CHARACTERS.sub("", to_single_line(translation)).strip()


def format_tagged_text(passage: Passage, source: Passage | None = None) -> str:
    """Write `passage` with numbered tags. A tag that `source` also has keeps its number there."""
    labels = iter(_label_tags(passage, source or []))
    return "".join(part if isinstance(part, str) else next(labels) for part in passage)


def _label_tags(passage: Passage, source: Passage) -> list[str]:
    """Return the numbered tag for each `InlineTag` of `passage`."""
    tags = [part for part in passage if isinstance(part, InlineTag)]
    if not tags:
        return []
    source_labels = _label_tags(source, [])
    source_numbers: defaultdict[InlineTag, deque[str]] = defaultdict(deque)
    source_tags = (part for part in source if isinstance(part, InlineTag))
    for tag, label in zip(source_tags, source_labels, strict=True):
        source_numbers[tag].append(_get_number(label))
    # Skip numbers that occur in the text, so that a literal `<g1>` is not mistaken for a tag.
    reserved = set(map(_get_number, _TAG.findall(strip_tags(passage)) + source_labels))
    unused_numbers = (digits for digits in map(str, count(1)) if digits not in reserved)
    labels: list[str] = []
    stack: list[str] = []
    for tag in tags:
        if tag.kind == "close":
            labels.append(f"</g{stack.pop() if stack else next(unused_numbers)}>")
            continue
        numbers = source_numbers.get(tag)
        tag_number = numbers.popleft() if numbers else next(unused_numbers)
        if tag.kind == "open":
            stack.append(tag_number)
        labels.append(f"<g{tag_number}>" if tag.kind == "open" else f"<x{tag_number}/>")
    return labels


def _get_number(label: str) -> str:
    return label.strip("</gx>")


@dataclass(frozen=True, slots=True)
class TaggedSentence(Packable):
    """A model input, and the markup that each of its numbered tags represents."""

    text: str
    # None for a tag that only balances a pair whose other half is in another sentence.
    tags: dict[str, InlineTag | None]

    @classmethod
    def from_passage(cls, sentence: Passage) -> "TaggedSentence":
        labels = iter(_label_tags(sentence, []))
        tags: dict[str, InlineTag | None] = {}
        parts = []
        for part in _move_hidden_tags(sentence):
            if isinstance(part, str):
                parts.append(to_single_line(unwrap_lines(part)))
            else:
                parts.append(next(labels))
                tags[parts[-1]] = part
        start_tags = [f"<{label[2:]}" for label in reversed(tags) if label.startswith("</")]
        end_tags = [f"</{label[1:]}" for label in reversed(tags) if label.startswith("<g")]
        prefix = [label for label in start_tags if label not in tags]
        suffix = [label for label in end_tags if label not in tags]
        return cls("".join(prefix + parts + suffix), tags | dict.fromkeys(prefix + suffix))

    def restore_tags(self, translation: str) -> Passage | None:
        """Replace the numbered tags in `translation` with their markup.

        Return None if the result is empty or has different tags or protected spans.
        """
        parts = _TAG.split(translation)
        actual = [part for part in parts if part in self.tags]
        expected = [label for label in _TAG.findall(self.text) if label in self.tags]
        if actual != expected and not self._is_valid_reordering(expected, actual):
            return None
        # A system escapes `<` in a sentence with tags. Undo that, since the format escapes too.
        for entity, character in (("&lt;", "<"), ("&gt;", ">")):
            if entity not in self.text:
                parts = [part.replace(entity, character) for part in parts]
        passage = join_strings(self.tags.get(part, part) or "" for part in parts)
        source = "".join(part for part in _TAG.split(self.text) if part not in self.tags)
        target = strip_tags(passage)
        is_valid = target.strip() and preserves_spans(source, target)
        return passage if is_valid and not _has_blank_line(passage) else None

    def _is_valid_reordering(self, expected: list[str], actual: list[str]) -> bool:
        is_order_fixed = any(tag and tag.is_fixed for tag in self.tags.values())
        if is_order_fixed or Counter(actual) != Counter(expected):
            return False
        unmatched = self._find_unmatched(actual)
        return unmatched is not None and unmatched == self._find_unmatched(expected)

    def _find_unmatched(self, labels: list[str]) -> list[str] | None:
        """Return the `labels` that are not in a well-nested pair, or None if links are nested."""
        stack: list[str] = []
        link_depth = 0
        for label in labels:
            tag = self.tags[label]
            if tag is None or label.startswith("<x"):
                continue
            if tag.name in _LINK_NAMES:
                link_depth = link_depth + 1 if tag.kind == "open" else 0
            if link_depth > 1:
                return None
            if stack and label == stack[-1].replace("<g", "</g"):
                stack.pop()
            else:
                stack.append(label)
        return stack


def _move_hidden_tags(sentence: Passage) -> Passage:
    """Move each hidden tag inside a word, such as `<wbr>`, to the end of that word."""
    parts: Passage = []
    pending: Passage = []
    for part in sentence:
        previous = parts[-1] if parts else ""
        is_in_word = isinstance(previous, str) and _LETTERS.match(previous[-1:])
        if get_kind(part) == "hidden" and is_in_word:
            pending.append(part)
            continue
        if pending and isinstance(part, str) and (letters := _LETTERS.match(part)):
            parts.append(letters[0])
            part = part[letters.end() :]
        if part:
            parts += [*pending, part]
            pending = []
    return parts + pending


def _has_blank_line(passage: Passage) -> bool:
    """Check for a line break at either end or next to another, which would end a paragraph."""
    kinds = [get_kind(part) for part in passage if not isinstance(part, str) or part.strip()]
    visible_kinds = [kind for kind in kinds if kind in ("text", "word", "break")]
    return "break break" in " ".join(["break", *visible_kinds, "break"])
