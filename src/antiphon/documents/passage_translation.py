"""From a passage to model inputs, and from model outputs to the translated passage."""

from collections.abc import Iterator, Mapping

from antiphon.documents.inline_tags import TaggedSentence, sanitize_translation
from antiphon.documents.line_wrapping import ends_unspaced, unwrap_lines
from antiphon.documents.passages import InlineTag, Passage, get_kind, join_strings, strip_tags
from antiphon.documents.segmentation import split_sentences, trim_passage
from antiphon.reranking.candidates import Candidate
from antiphon.text.lines import to_single_line
from antiphon.text.spans import find_spans, has_words, is_translatable, split_at_ranges
from antiphon.text.translation_memory import TranslationMemory
from antiphon.text.warnings import TranslationWarning

Candidates = Mapping[str, Candidate]  # Keyed by model input.

FRAGMENT_WARNING = TranslationWarning(
    "placeholder",
    "the translation lost or misplaced words, tags or placeholders, "
    "so the fragments between the tags were translated separately",
)


class SplitPassage:
    """A passage split into sentences. If `memory` has the whole passage, it is not split."""

    __slots__ = ("_gaps", "_sentences", "from_memory")

    def __init__(
        self, passage: Passage, language: str, memory: TranslationMemory, context: str | None
    ) -> None:
        self.from_memory = False
        if memory:
            prefix, content, suffix = trim_passage(passage)
            if target := _find_in_memory(content, memory, context):
                self._sentences, self._gaps = [_Sentence(content, target)], [prefix, suffix]
                self.from_memory = True
                return
        sources, self._gaps = split_sentences(passage, language)
        self._sentences = [
            _Sentence(source, _find_in_memory(source, memory, context) if memory else None)
            for source in sources
        ]

    def list_inputs(self, candidates: Candidates) -> Iterator[str]:
        """Yield each sentence's model input and, if its candidate is rejected, its fragments."""
        for sentence in self._sentences:
            yield from sentence.list_inputs(candidates)

    def list_warnings(self, candidates: Candidates) -> list[TranslationWarning]:
        """Return the warnings about the passage, apart from those that `candidates` carry."""
        is_whole = all(sentence.restore_whole(candidates) for sentence in self._sentences)
        return [] if is_whole else [FRAGMENT_WARNING]

    def build_target(self, candidates: Candidates) -> Passage:
        """Join the translated sentences. `candidates` must cover `list_inputs(candidates)`."""
        parts = list(self._gaps[0])
        for gap_index, sentence in enumerate(self._sentences, 1):
            target = sentence.restore_whole(candidates) or sentence.join_fragments(candidates)
            gap, is_last = self._gaps[gap_index], gap_index == len(self._sentences)
            parts += target + (gap if is_last else _adjust_gap(gap, sentence.source, target))
        return join_strings(parts)


class _Sentence:
    """A sentence that is translated whole or, if that corrupts its markup, in fragments."""

    __slots__ = ("_output", "_tagged", "_target", "source")

    def __init__(self, source: Passage, memory_target: Passage | None) -> None:
        self.source = source
        uses_model = not memory_target and is_translatable(strip_tags(source))
        self._tagged = TaggedSentence.from_passage(source) if uses_model else None
        # `_target` caches the result of `restore_whole` for the model output `_output`.
        self._output: str | None = None
        self._target: Passage | None = memory_target or source

    def list_inputs(self, candidates: Candidates) -> Iterator[str]:
        if self._tagged is None:
            return
        yield self._tagged.text
        if self._tagged.text in candidates and self.restore_whole(candidates) is None:
            yield from (text for _, text in self._split_fragments() if text)

    def restore_whole(self, candidates: Candidates) -> Passage | None:
        """Return the translation of the whole sentence, or None if it is rejected."""
        if self._tagged and (output := candidates[self._tagged.text].text) != self._output:
            text = sanitize_translation(output)
            # An unchanged sentence keeps its original whitespace.
            is_unchanged = text == sanitize_translation(self._tagged.text)
            self._target = self.source if is_unchanged else self._tagged.restore_tags(text)
            self._output = output
        return self._target

    def join_fragments(self, candidates: Candidates) -> Passage:
        parts: Passage = []
        for part, text in self._split_fragments():
            target = sanitize_translation(candidates[text].text) if text else ""
            if target and isinstance(part, str):
                part = part.replace(part.strip(), target, 1)
            parts.append(part)
        return join_strings(parts)

    def _split_fragments(self) -> Iterator[tuple[str | InlineTag, str]]:
        """Split at tags and protected spans. Yield each part with its model input, or ""."""
        for part in self.source:
            if isinstance(part, InlineTag):
                yield part, ""
                continue
            for index, fragment in enumerate(split_at_ranges(part, find_spans(part))):
                is_prose = index % 2 == 0 and has_words(fragment)
                yield fragment, to_single_line(unwrap_lines(fragment)).strip() if is_prose else ""


def _find_in_memory(
    source: Passage, memory: TranslationMemory, context: str | None
) -> Passage | None:
    """Look up `source`. A match must preserve tags and protected spans, like a model output."""
    tagged = TaggedSentence.from_passage(source)
    target = memory.get(tagged.text, context)
    return tagged.restore_tags(sanitize_translation(target)) if target else None


def _adjust_gap(gap: Passage, source: Passage, target: Passage) -> Passage:
    """Add or remove the space after a sentence if only one of its two scripts uses spaces."""
    if any("\n" in part if isinstance(part, str) else part.kind == "break" for part in gap):
        return gap
    is_source_unspaced = ends_unspaced(strip_tags(source))
    is_target_unspaced = ends_unspaced(strip_tags(target))
    if is_target_unspaced and not is_source_unspaced:
        return [part.strip(" ") if isinstance(part, str) else part for part in gap]
    if is_source_unspaced and not is_target_unspaced and not strip_tags(gap):
        end_tag_count = sum(get_kind(part) == "close" for part in gap)
        return [*gap[:end_tag_count], " ", *gap[end_tag_count:]]
    return gap
