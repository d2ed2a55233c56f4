"""Handles one request: extracts sentences from its texts or file, and merges the translations."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from antiphon.checks.confidence import combine_confidences
from antiphon.documents.document import Document, TranslatedDocument, translate_sentences
from antiphon.documents.formats.registry import get_format
from antiphon.errors import AntiphonError
from antiphon.reranking.candidates import Candidate
from antiphon.server import protocol
from antiphon.server.admission import DocumentBudget
from antiphon.server.dispatcher import BatchDispatcher, Results
from antiphon.server.downloads import Download
from antiphon.server.inputs import RequestInput
from antiphon.server.language_pairs import AUTO, LanguagePair, LanguagePairRegistry
from antiphon.server.positions import find_positions
from antiphon.server.tasks import CandidatesTask, TranslateTask
from antiphon.server.uploads import read_upload


@dataclass(eq=False)
class RequestHandler:
    """The state of one request. Its synchronous methods block, so call them on a worker thread."""

    registry: LanguagePairRegistry
    dispatcher: BatchDispatcher
    budget: DocumentBudget  # The handler is the owner of its reservation.
    cancel_event: threading.Event
    warnings: list[str] = field(default_factory=list)
    detections: list[protocol.Detection] = field(default_factory=list)  # If `source` is "auto".
    chosen_target: str | None = None  # If `target` is "auto".
    progress: protocol.Progress = field(default_factory=protocol.Progress)
    # The best translation of each text of POST /translate that needed one, by index.
    _best_results: dict[int, TranslatedDocument] = field(default_factory=dict)
    _results: dict[TranslateTask, Results] = field(default_factory=dict)

    async def translate_short_text(
        self, body: protocol.TranslateRequest
    ) -> protocol.TranslateResponse:
        """Handle POST /translate for one short text with no options, on the event loop.

        This avoids two thread switches, during which the models would be idle.
        """
        [text] = body.texts
        source = RequestInput.from_text(text, body.format)
        [pair] = self._route_inputs([source], body)
        if correction := _find_correction(pair, text, body.format):
            text = correction
        elif pair:
            document = source.extract(pair.languages, pair.corrected_memory)
            task = TranslateTask(pair)
            candidates: dict[str, Candidate] = {}
            while sentences := document.find_untranslated(candidates):
                results = await self.dispatcher.run_task_async(task, sentences, self.cancel_event)
                self._store_results(task, results)
                candidates |= {sentence: self._results[task][sentence][0] for sentence in sentences}
            self._best_results[0] = self._record_warnings(document.merge(candidates))
            text = self._best_results[0].data.decode()
        return self._create_response(body, [[text]])

    def translate_texts(self, body: protocol.TranslateRequest) -> protocol.TranslateResponse:
        """Handle POST /translate."""
        sources = self._admit_texts(body.texts, body.format)
        pairs = self._route_inputs(sources, body)
        alternative_count = max(body.alternatives, 0) if body.format != "html" else 0
        translations = [[text] for text in body.texts]
        for index, text in enumerate(body.texts):
            if correction := _find_correction(pairs[index], text, body.format):
                translations[index], pairs[index] = [correction], None
        for pair in filter(None, dict.fromkeys(pairs)):
            indices = [index for index, other in enumerate(pairs) if other is pair]
            documents = [
                sources[index].extract(pair.languages, pair.corrected_memory) for index in indices
            ]
            task = TranslateTask(pair, tuple(body.glossary.items()))
            best, results = self._translate_with_alternatives(task, documents, alternative_count)
            self._best_results.update(zip(indices, best, strict=True))
            for index, texts in zip(indices, results, strict=True):
                translations[index] = texts
        return self._create_response(body, translations)

    def explain_translation(self, body: protocol.ExplainRequest) -> protocol.ExplainResponse:
        """Handle POST /explain."""
        [source] = self._admit_texts([body.q], body.format)
        [pair] = self._route_inputs([source], body)
        response = protocol.ExplainResponse(
            translated_text=body.q,
            detected_language=next(iter(self.detections), None),
            target_language=self.chosen_target,
            weights=dict(pair.system.weights) if pair and pair.system.weights else None,
            sentences=[],
        )
        if correction := _find_correction(pair, body.q, body.format):
            response.translated_text = correction
        elif pair:
            task = CandidatesTask(pair, tuple(body.glossary.items()))
            results = self._results[task] = _list_known_candidates(pair, body.known)
            document = source.extract(pair.languages, pair.corrected_memory)
            candidates = self._translate_sentences([document], task)
            result = self._record_warnings(document.merge(candidates))
            response.translated_text = result.data.decode()
            response.warnings = self.warnings or None
            response.document_warnings = result.warnings or None
            positions = find_positions(document, candidates, response.translated_text)
            response.sentences = [
                protocol.SentenceCandidates.model_validate(
                    {"source": text, "candidates": results[text], "positions": positions[text]},
                    from_attributes=True,
                )
                for text in candidates
            ]
        return response

    def translate_file(self, body: protocol.TranslateFileRequest, max_bytes: int) -> Download:
        """Handle POST /translate_file. `max_bytes` limits the unpacked size of the file."""
        upload = read_upload(body, max_bytes, partial(self.budget.reserve_bytes, self))
        source = RequestInput(upload.data, upload.spec, upload.display_path.name, body.encoding)
        [pair] = self._route_inputs([source], body)
        if pair is None:
            self.warnings.append(f"{source.name} is already in the target language.")
            return Download(source.name, body.file)
        document = source.extract(pair.languages, pair.corrected_memory)
        task = TranslateTask(pair, tuple(body.glossary.items()))
        [result] = self._translate_documents([document], task)
        return upload.create_download(self._record_warnings(result).data, pair.target)

    def find_suggestion_pair(self, body: protocol.SuggestRequest) -> LanguagePair:
        """Return the pair to which a request to POST /suggest applies."""
        [pair] = self._route_inputs(self._admit_texts([body.q], "text"), body)
        if pair is None:
            raise AntiphonError("Invalid request: source and target are the same language.")
        return pair

    def _admit_texts(self, texts: Sequence[str], format: str) -> list[RequestInput]:
        sources = [RequestInput.from_text(text, format) for text in texts]
        byte_count = sum(len(source.data) for source in sources)
        self.budget.reserve_bytes(self, byte_count, get_format(format).memory_factor)
        return sources

    def _route_inputs(
        self, sources: Sequence[RequestInput], body: protocol.LanguagePairRequest
    ) -> list[LanguagePair | None]:
        """Return each input's pair, or None for an input that is in the target language."""
        is_detected = body.source.lower() == AUTO
        if isinstance(body, protocol.AutoTargetRequest) and body.target == AUTO:
            preferred_target, language = body.preferred_target, body.source
            if is_detected:
                text = sources[0].extract_sample(preferred_target or self.registry.pairs[0].target)
                self.detections = self.registry.detect_source_languages([text], AUTO)
                language = self.detections[0].language
            pair = self.registry.find_pair_for_source(language, preferred_target)
            self.chosen_target = pair.target
            return [pair]
        if not is_detected:
            return [self.registry.find_pair(body.source, body.target)] * len(sources)
        target = self.registry.get_pairs_for_target(body.target)[0].target
        texts = [source.extract_sample(target) for source in sources]
        self.detections = self.registry.detect_source_languages(texts, body.target)
        return [self.registry.find_pair(item.language, body.target) for item in self.detections]

    def _translate_with_alternatives(
        self, best_task: TranslateTask, documents: Sequence[Document], alternative_count: int
    ) -> tuple[list[TranslatedDocument], list[list[str]]]:
        """Return the best results, and each one's text followed by up to `alternative_count`."""
        pair, terms = best_task.pair, best_task.terms
        # A separate search for alternatives must not change the best translation.
        nbest_task = CandidatesTask(pair, terms, alternative_count + 1)
        if 0 < alternative_count < pair.system.default_nbest:
            best_task = nbest_task = CandidatesTask(pair, terms)
        best = [*map(self._record_warnings, self._translate_documents(documents, best_task))]
        texts = [[result.data.decode()] for result in best]
        for rank in range(alternative_count + 1 if alternative_count else 0):
            for index, result in enumerate(self._translate_documents(documents, nbest_task, rank)):
                texts[index].append(result.data.decode())
        return best, [list(dict.fromkeys(versions))[: alternative_count + 1] for versions in texts]

    def _translate_documents(
        self, documents: Sequence[Document], task: TranslateTask, rank: int = 0
    ) -> list[TranslatedDocument]:
        candidates = self._translate_sentences(documents, task, rank)
        return [document.merge(candidates) for document in documents]

    def _translate_sentences(
        self, documents: Sequence[Document], task: TranslateTask, rank: int = 0
    ) -> dict[str, Candidate]:
        """Return each sentence's candidate at index `rank`, or its last if it has too few."""
        cached = self._results.setdefault(task, {})

        def count_sentences(sentence_count: int) -> None:
            self.progress.translated_sentences += sentence_count

        def select_candidates(sentences: list[str]) -> list[Candidate]:
            if missing := [sentence for sentence in sentences if sentence not in cached]:
                self.progress.total_sentences += len(missing)
                results = self.dispatcher.run_task(
                    task, missing, self.cancel_event, count_sentences
                )
                self._store_results(task, {sentence: results[sentence] for sentence in missing})
            return [cached[sentence][: rank + 1][-1] for sentence in sentences]

        return translate_sentences(documents, select_candidates)

    def _store_results(self, task: TranslateTask, results: Results) -> None:
        is_for_alternatives = isinstance(task, CandidatesTask) and task.nbest
        self._results.setdefault(task, {}).update(results)
        if not is_for_alternatives:
            self.warnings += [
                f"Check the translation of {sentence[:60]!r}: {warning.message}."
                for sentence, (best, *_) in results.items()
                for warning in best.warnings
            ]

    def _record_warnings(self, result: TranslatedDocument) -> TranslatedDocument:
        self.warnings += filter(None, [*result.warnings, result.summary])
        return result

    def _create_response(
        self,
        body: protocol.TranslateRequest,
        translations: list[list[str]],
    ) -> protocol.TranslateResponse:
        """Build the response. Each of `translations` is a best text and its alternatives."""

        def match_input_shape(values: Any) -> Any:
            return values if isinstance(body.q, list) else values[0]

        alternatives = [texts[1:] for texts in translations]
        results = (self._best_results.get(index) for index in range(len(translations)))
        segments = [result.translations if result else [] for result in results]
        confidences = [combine_confidences(item.confidence for item in items) for items in segments]
        warnings = [
            [
                protocol.WarningDetail(code=warning.code, message=warning.message)
                for warning in dict.fromkeys(warning for item in items for warning in item.warnings)
            ]
            for items in segments
        ]
        return protocol.TranslateResponse(
            translated_text=match_input_shape([texts[0] for texts in translations]),
            detected_language=match_input_shape(self.detections) if self.detections else None,
            alternatives=match_input_shape(alternatives) if body.alternatives > 0 else None,
            confidence=None if None in confidences else match_input_shape(confidences),
            translation_warnings=match_input_shape(warnings) if any(warnings) else None,
            warnings=list(dict.fromkeys(self.warnings)) or None,
        )


def _find_correction(pair: LanguagePair | None, text: str, format: str) -> str | None:
    """Return the suggestion for the whole plain `text`, which may have several paragraphs."""
    return pair.corrected_memory.get_correction(text) if pair and format == "text" else None


def _list_known_candidates(pair: LanguagePair, known: protocol.KnownTranslations | None) -> Results:
    if known is None or (known.source, known.target) != (pair.source, pair.target):
        return {}
    return {source: [Candidate(text)] for source, text in known.translations.items()}
