"""The format-independent pipeline: extract once, translate in batches, merge."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property, partial

from antiphon.checks.base import CheckInput
from antiphon.checks.registry import run_checks
from antiphon.documents.accelerators import TranslatedLabel, find_accelerator, resolve_clashes
from antiphon.documents.contexts import ContextCandidates, get_prompt_context
from antiphon.documents.formats.base import DocumentContext
from antiphon.documents.formats.registry import FormatSpec
from antiphon.documents.message_translation import (
    IcuPassage,
    SampledPassage,
    expand_passage,
    sample_passages,
)
from antiphon.documents.packed_list import Packable, PackedList, pack_items
from antiphon.documents.passage_translation import FRAGMENT_WARNING, Candidates, SplitPassage
from antiphon.documents.segments import Segment, Translation, estimate_weight
from antiphon.errors import AntiphonError
from antiphon.reranking.candidates import Candidate
from antiphon.text.annotated_text import AnnotatedText
from antiphon.text.languages import get_primary_subtag
from antiphon.text.messages.icu import find_longest_branch
from antiphon.text.messages.variants import PLURAL_WARNING, VariantResult, find_unreliable_results
from antiphon.text.translation_memory import TranslationMemory
from antiphon.text.warnings import TranslationWarning

TranslateFunction = Callable[[list[str]], Sequence[str | Candidate]]

_MAX_LOCATIONS_PER_WARNING = 10
_REJECTION_WARNING = TranslationWarning(
    "placeholder", "the translation lost or added a placeholder, so the entry was left empty"
)


@dataclass(frozen=True)
class TranslatedDocument:
    """The result of `Document.merge`."""

    data: bytes
    translations: Sequence[Translation]  # For the segments that had no existing translation.
    warnings: list[str]  # About the document. Each translation has the model's warnings.
    summary: str | None  # For a catalog, the number of segments from each origin.
    source_record: bytes | None = None  # For the next run's `DocumentContext`.


@dataclass(slots=True)
class _PendingSegment(Packable):
    segment: Segment
    passages: Sequence[SplitPassage | SampledPassage | IcuPassage]
    memory_target: str | None = None
    warnings: Sequence[TranslationWarning] = ()
    prompt_context: str | None = None

    def list_inputs(self, candidates: Candidates) -> list[str]:
        candidates, context = self._select_context(candidates), self.prompt_context
        texts = [text for passage in self.passages for text in passage.list_inputs(candidates)]
        return texts if context is None else [AnnotatedText(text, context) for text in texts]

    def _select_context(self, candidates: Candidates) -> Candidates:
        context = self.prompt_context
        return candidates if context is None else ContextCandidates(candidates, context)

    def build_plural_result(self, candidates: Candidates) -> VariantResult:
        candidates = self._select_context(candidates)
        form, passages = self.segment.plural, self.passages
        return VariantResult(
            [form.group] if form else [],
            tuple(part for passage in passages for part in passage.build_target(candidates)),
            any(
                isinstance(item, SampledPassage) and item.is_sampled(candidates)
                for item in passages
            ),
        )

    def build_translation(self, candidates: Candidates, unreliable_ids: set[str]) -> Translation:
        if self.memory_target:
            return Translation(self.segment, [self.memory_target], from_memory=True)
        used = {text: candidates[text] for text in self.list_inputs(candidates)}
        candidates = self._select_context(candidates)
        warnings = [warning for candidate in used.values() for warning in candidate.warnings]
        warnings += [
            item for passage in self.passages for item in passage.list_warnings(candidates)
        ]
        warnings += self.warnings
        if self.segment.id in unreliable_ids:
            warnings.append(PLURAL_WARNING)
        targets = [passage.build_target(candidates) for passage in self.passages]
        template = self.segment.template
        target = template.render_target(targets) if template else targets[0]
        if target is None:
            warnings.append(_REJECTION_WARNING)
        from_memory = template is None and self.passages[0].from_memory
        return Translation(
            self.segment, target or [], tuple(dict.fromkeys(warnings)), from_memory, used
        )


class _TranslationsById(Mapping[str, Translation]):
    """A view of the valid ones among `translations`, which stay packed.

    `id_hashes` has the hash of each one's segment id. An index sorted by it takes 16 bytes per
    segment, and a dict of the ids about 120.
    """

    def __init__(self, translations: Sequence[Translation], id_hashes: Sequence[int]) -> None:
        self._translations, self._get_hash = translations, id_hashes.__getitem__
        self._indices = array("q", sorted(range(len(id_hashes)), key=self._get_hash))

    def __getitem__(self, segment_id: str) -> Translation:
        id_hash = hash(segment_id)
        start = bisect_left(self._indices, id_hash, key=self._get_hash)
        end = bisect_right(self._indices, id_hash, start, key=self._get_hash)
        for index in self._indices[start:end]:
            if (item := self._translations[index]).segment.id == segment_id and item.target:
                return item
        raise KeyError(segment_id)

    def __iter__(self) -> Iterator[str]:
        return (item.segment.id for item in self._translations if item.target)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Document:
    """A document whose `data` has been parsed as the format `spec` into `segments`.

    Segments and sentences that `memory` contains are not sent to the model.
    """

    def __init__(
        self,
        data: bytes,
        spec: FormatSpec,
        context: DocumentContext,
        memory: TranslationMemory | None = None,
    ) -> None:
        if context.fuzzy and not spec.supports_fuzzy:
            raise AntiphonError(f"The {spec.name} format has no fuzzy flag; remove --fuzzy.")
        self.spec, self.context = spec, context
        self._memory = memory or TranslationMemory()
        self._format = spec.load_class()(spec, context)
        self.segments = self._format.extract(data)
        segment_ids, self._has_plurals = set(), False
        for segment in self.segments:
            segment_ids.add(segment.id)
            self._has_plurals |= segment.plural is not None
        if len(segment_ids) < len(self.segments):
            raise ValueError(f"The {spec.name} format returned duplicate segment ids.")

    def find_untranslated(self, candidates: Candidates) -> list[str]:
        """Return the distinct model inputs that `merge` needs and `candidates` lacks.

        Call it until the list is empty: a rejected candidate adds its sentence's fragments.
        """
        inputs: dict[str, None] = {}

        def record_inputs(pending: _PendingSegment) -> _PendingSegment:
            texts = pending.list_inputs(candidates)
            inputs.update((text, None) for text in texts if text not in candidates)
            return pending

        if candidates and self.spec.is_catalog:
            # Repacking keeps each sentence's cached validation, which is slow with placeholders.
            self._pending = self._collect(map(record_inputs, self._pending))
        else:
            for pending in self._pending:
                record_inputs(pending)
        return list(inputs)

    def merge(self, candidates: Candidates) -> TranslatedDocument:
        """Build the translated document. It can be called again with other `candidates`."""
        unreliable_ids = self._find_unreliable_forms(candidates)
        id_hashes = array("q")
        memory_counts: Counter[bool] = Counter()
        locations: dict[TranslationWarning, list[tuple[int | None, str]]] = {
            warning: [] for warning in (FRAGMENT_WARNING, _REJECTION_WARNING, PLURAL_WARNING)
        }

        # Statistics are recorded before packing, since each later pass unpickles all items.
        def generate_translations(candidates: Candidates) -> Iterator[Translation]:
            for pending in self._pending:
                item = self._build_translation(pending, candidates, unreliable_ids)
                id_hashes.append(hash(item.segment.id))
                if item.target:
                    memory_counts[item.from_memory] += 1
                for warning in locations.keys() & item.warnings:
                    locations[warning].append((item.segment.line, item.segment.id))
                yield item

        translations = self._separate_accelerators(self._collect(generate_translations(candidates)))
        del candidates  # Unless the caller keeps them, the writer reuses their memory.
        data = self._format.merge(_TranslationsById(translations, id_hashes))
        warnings = [
            f"{self.context.name}: check {_format_locations(segments)}: {warning.message}."
            for warning, segments in locations.items()
            if segments
        ]
        summary = self._format_summary(memory_counts) if self.spec.is_catalog else None
        warnings += self._format.warnings
        return TranslatedDocument(data, translations, warnings, summary, self._format.source_record)

    @cached_property
    def _pending(self) -> Sequence[_PendingSegment]:
        untranslated = (segment for segment in self.segments if segment.target is None)
        return self._collect(map(self._split_segment, untranslated))

    def _collect[Item: (Translation, _PendingSegment)](
        self, items: Iterable[Item]
    ) -> Sequence[Item]:
        """Store per-segment `items`, packed if the format has packed its segments."""
        if isinstance(self.segments, PackedList):
            return pack_items(items, lambda item: estimate_weight(item.segment))
        return list(items)

    def _build_translation(
        self, pending: _PendingSegment, candidates: Candidates, unreliable_ids: set[str]
    ) -> Translation:
        """Build a segment's translation and check its length, whose limit a system cannot see."""
        translation, segment = (
            pending.build_translation(candidates, unreliable_ids),
            pending.segment,
        )
        if segment.max_length is None:
            return translation
        languages = self.context.languages
        text = find_longest_branch(translation.text, languages[1])
        pair = CheckInput(segment.text, text, languages, max_length=segment.max_length)
        return replace(translation, warnings=translation.warnings + run_checks(pair, ["length"]))

    def _separate_accelerators(self, translations: Sequence[Translation]) -> Sequence[Translation]:
        """Return `translations`, with each accelerator moved that a nearby label also has."""
        if not (markers := self._format.accelerator_markers):
            return translations
        remaining, segment_ids, labels = iter(translations), [], []
        for segment in self.segments:
            item = next(remaining) if segment.target is None else None
            if accelerator := find_accelerator(segment.text, markers):
                text = item.text if item else segment.target_text or ""
                # A match that the memory repaired is not a person's choice.
                is_fixed = not item or (
                    item.from_memory and self._memory.has_entry(segment.text, segment.context)
                )
                segment_ids.append(segment.id)
                labels.append(TranslatedLabel(accelerator, text, is_fixed))
        texts = {segment_ids[index]: text for index, text in resolve_clashes(labels).items()}
        return self._collect(
            replace(item, target=[texts[item.segment.id]]) if item.segment.id in texts else item
            for item in translations
        )

    def _split_segment(self, segment: Segment) -> _PendingSegment:
        if self._memory and (target := self._format.find_in_memory(segment, self._memory)):
            return _PendingSegment(segment, [], target)
        language = get_primary_subtag(self.context.source_language)
        sources = segment.template.passages if segment.template else [segment.source]
        split = partial(
            SplitPassage, language=language, memory=self._memory, context=segment.context
        )
        context = get_prompt_context(segment, self.spec.is_catalog)
        create_pending = partial(_PendingSegment, segment, prompt_context=context)
        if segment.plural:
            return create_pending(sample_passages(sources, segment.plural, split))
        results = [expand_passage(source, self.context.languages, split) for source in sources]
        warnings = tuple(warning for _, warnings in results for warning in warnings)
        return create_pending([passage for passage, _ in results], warnings=warnings)

    def _find_unreliable_forms(self, candidates: Candidates) -> set[str]:
        """Return the ids of the plural forms that the model did not distinguish."""
        segment_ids, results = [], []
        for pending in self._pending if self.spec.is_catalog and self._has_plurals else ():
            if pending.segment.plural and pending.segment.plural.group and pending.passages:
                segment_ids.append(pending.segment.id)
                results.append(pending.build_plural_result(candidates))
        return {segment_ids[index] for index in find_unreliable_results(results)}

    def _format_summary(self, memory_counts: Counter[bool]) -> str | None:
        counts = {
            "already translated": len(self.segments) - len(self._pending),
            "from the memory": memory_counts[True],
            "by machine": memory_counts[False],
        }
        parts = [f"{total:,} {origin}" for origin, total in counts.items() if total]
        return f"{self.context.name}: {', '.join(parts)}." if parts else None


def list_untranslated(documents: Iterable[Document], candidates: Candidates) -> list[str]:
    """Return the distinct model inputs that any of `documents` needs and `candidates` lacks."""
    inputs = (text for document in documents for text in document.find_untranslated(candidates))
    return list(dict.fromkeys(inputs))


def translate_sentences(
    documents: Sequence[Document], translate: TranslateFunction, known: Candidates | None = None
) -> dict[str, Candidate]:
    """Translate the distinct sentences of all `documents`, for `Document.merge`.

    `translate` is called once, and again with fragments if any translation is rejected.
    The result includes the `known` candidates, which are not translated again.
    """
    candidates = dict(known or {})
    while inputs := list_untranslated(documents, candidates):
        outputs = translate(inputs)
        if isinstance(outputs, str) or not isinstance(outputs, Sized):
            raise AntiphonError(f"translate must return a list, not {type(outputs).__name__}.")
        if len(outputs) != len(inputs):
            raise AntiphonError(
                f"translate returned {len(outputs)} translations for {len(inputs)} sentences; "
                "return exactly one for each."
            )
        candidates.update(zip(inputs, map(_to_candidate, outputs), strict=True))
    return candidates


def _to_candidate(output: object) -> Candidate:
    if not isinstance(output, str | Candidate):
        raise AntiphonError(
            f"translate must return a str or Candidate per sentence, not {type(output).__name__}."
        )
    return Candidate(output) if isinstance(output, str) else output


def _format_locations(segments: list[tuple[int | None, str]]) -> str:
    """Format the line numbers of `segments`, which are (line, id) pairs, or else their ids."""
    has_lines = all(line for line, _ in segments)
    locations = list(dict.fromkeys(repr(line if has_lines else key) for line, key in segments))
    omitted_count = len(locations) - _MAX_LOCATIONS_PER_WARNING
    return (
        f"{'line' if has_lines else 'segment'} {', '.join(locations[:_MAX_LOCATIONS_PER_WARNING])}"
        + (f" and {omitted_count:,} more" if omitted_count > 0 else "")
    )
