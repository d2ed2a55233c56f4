"""Translating passages that are plural forms or ICU messages."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count

from antiphon.documents.passage_translation import Candidates, SplitPassage
from antiphon.documents.passages import InlineTag, Passage, join_strings, strip_tags
from antiphon.documents.segmentation import trim_passage
from antiphon.text.languages import Languages
from antiphon.text.messages.icu import IcuMessage, create_syntax_warning, has_icu_selector
from antiphon.text.messages.icu_parser import IcuSyntaxError
from antiphon.text.messages.plural_forms import PluralForm, find_count_placeholder
from antiphon.text.messages.variants import (
    PLURAL_WARNING,
    Variant,
    VariantResult,
    find_unreliable_results,
)
from antiphon.text.warnings import TranslationWarning

SplitFunction = Callable[[Passage], SplitPassage]

_FIRST_PRIVATE_USE_CHARACTER = 0xF0000


class TagEncoding:
    """Represents each distinct tag of `passages` by one character, so that they are strings."""

    def __init__(self, passages: Iterable[Passage]) -> None:
        parts = [part for passage in passages for part in passage]
        used = set("".join(part for part in parts if isinstance(part, str)))
        unused = (key for key in map(chr, count(_FIRST_PRIVATE_USE_CHARACTER)) if key not in used)
        tags = dict.fromkeys(part for part in parts if isinstance(part, InlineTag))
        self._characters = dict(zip(tags, unused, strict=False))
        self._tags = {character: tag for tag, character in self._characters.items()}

    def get_markup(self, *kinds: str) -> dict[str, str]:
        """Return the raw markup of the tags of these `kinds`, by character."""
        return {key: tag.raw for key, tag in self._tags.items() if tag.kind in kinds}

    def encode_passage(self, passage: Passage) -> str:
        return "".join(
            part.translate(dict.fromkeys(map(ord, self._tags)))
            if isinstance(part, str)
            else self._characters[part]
            for part in passage
        )

    def decode_text(self, text: str) -> Passage:
        return join_strings(self._tags.get(character, character) for character in text)


class SampledPassage:
    """A variant that is translated with its sample numbers or, if they are lost, without them."""

    def __init__(self, variant: Variant, encoding: TagEncoding, split: SplitFunction) -> None:
        self._variant, self._encoding = variant, encoding
        self._source = encoding.decode_text(variant.text)
        self._plain = split(self._source)
        self.from_memory = self._plain.from_memory
        has_samples = variant.sampled_text != variant.text and not self.from_memory
        self._sampled = split(encoding.decode_text(variant.sampled_text)) if has_samples else None

    def list_inputs(self, candidates: Candidates) -> Iterator[str]:
        """Yield the model inputs that the translation uses, as far as `candidates` decide that."""
        if self._sampled:
            inputs = list(self._sampled.list_inputs(candidates))
            if any(text not in candidates for text in inputs) or self.is_sampled(candidates):
                return iter(inputs)
        return self._plain.list_inputs(candidates)

    def is_sampled(self, candidates: Candidates) -> bool:
        return self._restore_sampled(candidates) is not None

    def list_warnings(self, candidates: Candidates) -> list[TranslationWarning]:
        return [] if self.is_sampled(candidates) else self._plain.list_warnings(candidates)

    def build_target(self, candidates: Candidates) -> Passage:
        return self._restore_sampled(candidates) or self._plain.build_target(candidates)

    def _restore_sampled(self, candidates: Candidates) -> Passage | None:
        if self._sampled is None or self._sampled.list_warnings(candidates):
            return None
        text = self._encoding.encode_passage(self._sampled.build_target(candidates))
        if (restored := self._variant.restore_placeholders(text)) is None:
            return None
        target = self._encoding.decode_text(restored)
        return target if _list_fixed_tags(target) == _list_fixed_tags(self._source) else None


def sample_passages(
    passages: list[Passage], form: PluralForm, split: SplitFunction
) -> list[SampledPassage]:
    """Prepare the `passages` of a segment that is the plural form `form`."""
    encoding = TagEncoding(passages)
    texts, markup = list(map(encoding.encode_passage, passages)), encoding.get_markup("word")
    placeholder = find_count_placeholder("\n".join(texts), markup)
    if form.placeholder:
        keys = (key for key, raw in markup.items() if form.placeholder in raw)
        placeholder = next(keys, form.placeholder)
    variants = (Variant(text, [(placeholder, form.samples)]) for text in texts)
    return [SampledPassage(variant, encoding, split) for variant in variants]


class IcuPassage:
    """A passage that is an ICU message. Raises `IcuSyntaxError` if it cannot be expanded."""

    from_memory = False

    def __init__(self, passage: Passage, languages: Languages, split: SplitFunction) -> None:
        self._prefix, content, self._suffix = trim_passage(passage)
        self._encoding = encoding = TagEncoding([content])
        markup = encoding.get_markup("word", "break")
        self._message = IcuMessage(encoding.encode_passage(content), languages, markup)
        self._parts = [SampledPassage(item, encoding, split) for item in self._message.variants]

    def list_inputs(self, candidates: Candidates) -> Iterator[str]:
        return (text for part in self._parts for text in part.list_inputs(candidates))

    def list_warnings(self, candidates: Candidates) -> list[TranslationWarning]:
        results = [
            VariantResult(
                item.groups, tuple(part.build_target(candidates)), part.is_sampled(candidates)
            )
            for item, part in zip(self._message.variants, self._parts, strict=True)
        ]
        warnings = [warning for part in self._parts for warning in part.list_warnings(candidates)]
        return [*warnings, PLURAL_WARNING] if find_unreliable_results(results) else warnings

    def build_target(self, candidates: Candidates) -> Passage:
        targets = (part.build_target(candidates) for part in self._parts)
        message = self._message.render_message(list(map(self._encoding.encode_passage, targets)))
        return join_strings([*self._prefix, *self._encoding.decode_text(message), *self._suffix])


def expand_passage(
    passage: Passage, languages: Languages, split: SplitFunction
) -> tuple[SplitPassage | IcuPassage, list[TranslationWarning]]:
    """Expand `passage` if it is an ICU message. Otherwise split it, and warn if it is malformed."""
    plain = split(passage)
    if plain.from_memory or not has_icu_selector(strip_tags(passage)):
        return plain, []
    try:
        return IcuPassage(passage, languages, split), []
    except IcuSyntaxError as error:
        return plain, [create_syntax_warning(error)]


def _list_fixed_tags(passage: Passage) -> list[InlineTag]:
    return [part for part in passage if isinstance(part, InlineTag) and part.is_fixed]
