"""`System`: the path of a sentence from source text to ranked translations."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched

from antiphon.checks.confidence import combine_confidences
from antiphon.errors import AntiphonError
from antiphon.reranking.candidates import Candidate, Weights, ranked
from antiphon.scorers.base import Scorer
from antiphon.scorers.feature_names import (
    SPLICED,
    FeatureName,
    check_base_name,
    list_feature_names,
)
from antiphon.search.base_ensemble import BaseEnsemble
from antiphon.search.generator import Generator, PromptedGenerator
from antiphon.search.options import MAX_BEAM_SIZE, SearchOptions
from antiphon.system.candidate_pool import Pool, generate_candidates
from antiphon.system.cascade import Cascade, can_use_cascade
from antiphon.system.completion import complete_translations
from antiphon.system.constraints.copying import retry_lost_values
from antiphon.system.constraints.postprocessing import restore_markup
from antiphon.system.constraints.preprocessing import Preprocessor
from antiphon.system.constraints.retry import retry_unmet_constraints
from antiphon.system.constraints.vocabulary import EnsembleVocabulary, Vocabulary
from antiphon.system.features import FeatureExtractor, is_reversed
from antiphon.system.hints import add_source_hints
from antiphon.system.messages import translate_with_messages
from antiphon.system.offloading import OffloadedEnsemble
from antiphon.system.pruning import Pruning, add_features, list_costly_scorers, prune_candidates
from antiphon.system.recasing import retry_copied_titles
from antiphon.system.review import review_candidates, set_confidences
from antiphon.system.segments import Segment, join_translations
from antiphon.system.splicing import add_splices
from antiphon.text.annotated_text import attach_memory
from antiphon.text.glossary import Glossary
from antiphon.text.languages import compare_language_pairs
from antiphon.text.lines import to_single_line, validate_sentences
from antiphon.text.spans import has_words
from antiphon.text.translation_memory import TranslationMemory
from antiphon.type_checks import check_argument_types

# Limits on what is decoded together, which bound the memory that candidates take.
_MAX_CHUNK_SENTENCES, _MAX_CHUNK_CANDIDATES = 4000, 400_000


@dataclass(frozen=True)
class System:
    """Generators whose candidates are pooled, and scorers that rank them. Thread-safe."""

    generators: Mapping[str, Generator]
    scorers: Mapping[str, Scorer] = field(default_factory=dict)
    """By feature name. List a generator here too, under the same name, to use its scores."""
    weights: Weights | None = None
    """The keys are the system's features. Without weights, the generators' order is kept."""
    search: SearchOptions = field(default_factory=SearchOptions)
    protected_patterns: Sequence[re.Pattern[str]] = ()
    """Their matches are copied like placeholders."""
    pruning: Pruning | None = None
    """Limits the candidates that neural scorers see."""

    def __post_init__(self) -> None:
        self._check_generators()
        likelihood_names = self._extractor.likelihood_scorers
        other_names = [name for name in self.scorers if name not in likelihood_names]
        available = list_feature_names(likelihood_names, self.generators, other_names)
        used = [*(self.weights or ()), *(self.pruning.weights if self.pruning else ())]
        if undefined := [name for name in used if name not in available]:
            raise AntiphonError(
                f"`weights` refers to undefined features: {', '.join(undefined)}. "
                f"Available: {', '.join(available)}."
            )

    @property
    def languages(self) -> tuple[str, str]:
        """The source and target language codes."""
        return next(iter(self.generators.values())).languages

    @property
    def is_offloaded(self) -> bool:
        """Whether one ensemble is in memory at a time, so that every call reloads models."""
        return any(isinstance(model, OffloadedEnsemble) for model in self.generators.values())

    @property
    def default_nbest(self) -> int:
        """The largest `nbest` for which `candidates` runs the same search as `translate`."""
        ensemble = _find_ensemble(self.generators.values())
        uses_shortlist = not self.weights and ensemble and ensemble.has_shortlist
        limit = self.pruning.candidate_count if self.pruning else MAX_BEAM_SIZE
        return 1 if uses_shortlist else min(self.search.beam_size, self.cascade_size or limit)

    @property
    def cascade_size(self) -> int | None:
        """The number of candidates per segment that the cascade keeps, or None if there is none."""
        return self._get_cascade_size(self.search)

    @cached_property
    def preprocessor(self) -> Preprocessor:
        """Splits lines to suit the first generator that has tokenizers, if any has."""
        ensemble = _find_ensemble(self.generators.values())
        vocabulary = EnsembleVocabulary(ensemble) if ensemble else Vocabulary(self.languages)
        return Preprocessor(vocabulary, self.protected_patterns)

    def get_chunk_size(self, beam_size: int | None = None) -> int:
        """Return how many sentences are decoded together. Larger calls are no faster."""
        candidate_count = (beam_size or self.search.beam_size) * len(self.generators)
        return max(1, min(_MAX_CHUNK_SENTENCES, _MAX_CHUNK_CANDIDATES // candidate_count))

    @check_argument_types
    def translate(
        self,
        sources: Iterable[str],
        *,
        glossary: Glossary | None = None,
        memory: TranslationMemory | None = None,
        beam: int | None = None,
        length_penalty: float | None = None,
        sample: int | None = None,
        seed: int | None = None,
        screening: bool | None = None,
    ) -> list[str]:
        """Return one translation for each source. `find_best_candidates` adds the warnings.

        Terms of `glossary` are enforced, and matches in `memory` are used instead of the models.
        The other keywords override `self.search`: `beam` is the beam size, `length_penalty` the
        exponent of the length, `sample` the k of top-k sampling, `seed` its random seed, and
        `screening=False` disables the vocabulary shortlist and the cascade.
        """
        options = self._override_search(beam, length_penalty, sample, seed, screening)
        return [best.text for best in self._translate_best(sources, glossary, memory, options)]

    @check_argument_types
    def find_best_candidates(
        self,
        sources: Iterable[str],
        *,
        glossary: Glossary | None = None,
        memory: TranslationMemory | None = None,
        beam: int | None = None,
        length_penalty: float | None = None,
        sample: int | None = None,
        seed: int | None = None,
        screening: bool | None = None,
    ) -> list[Candidate]:
        """Return the results of `translate` with their `.warnings` and `.confidence`."""
        options = self._override_search(beam, length_penalty, sample, seed, screening)
        return self._translate_best(sources, glossary, memory, options, runs_checks=True)

    @check_argument_types
    def candidates(
        self,
        sources: Iterable[str],
        nbest: int | None = None,
        *,
        glossary: Glossary | None = None,
        beam: int | None = None,
        length_penalty: float | None = None,
        sample: int | None = None,
        seed: int | None = None,
        screening: bool | None = None,
    ) -> list[list[Candidate]]:
        """Return up to `nbest` distinct translations of each source with features, best first.

        The beam size is raised to `nbest` if it is smaller. Keywords are those of `translate`.
        """
        options = self._override_search(beam, length_penalty, sample, seed, screening)
        if nbest is not None:
            if not 1 <= nbest <= MAX_BEAM_SIZE:
                raise AntiphonError(
                    f"nbest = {nbest!r}: request an integer from 1 to {MAX_BEAM_SIZE:,}."
                )
            options = options.with_updates(beam_size=max(options.beam_size, nbest))
        # Without weights, report each generator's score or else which candidates it produced.
        names = list(self.weights or ()) or [
            name if name in self.scorers else str(FeatureName(name, "proposed"))
            for name in self.generators
        ]
        lines = validate_sentences(sources)
        return self._translate_lines(lines, glossary, options, names, nbest, runs_checks=True)

    @check_argument_types
    def score(self, sources: Iterable[str], targets: Iterable[str]) -> list[float]:
        """Return the first generator's log-probability of each target, summed over its tokens."""
        sources, targets = validate_sentences(sources), validate_sentences(targets)
        if len(sources) != len(targets):
            raise AntiphonError(f"There are {len(sources)} sources but {len(targets)} targets.")
        name, generator = next(iter(self.generators.items()))
        if not isinstance(generator, Scorer):
            raise AntiphonError(f"Generator {name} returns only text, so it cannot score targets.")
        return list(generator.score(sources, targets))

    def _translate_segments(
        self, segments: list[Segment], options: SearchOptions, names: list[str], nbest: int | None
    ) -> list[list[Candidate]]:
        """Return each segment's `nbest` translations, with the features `names`."""
        kept_count = self._get_cascade_size(options)
        if names:
            # Features are normalized over the full vocabulary, which a shortlist does not give.
            options = options.with_updates(use_shortlist=False)
        pools = generate_candidates(self.generators, segments, options)
        segments, pools = self._retry_candidates(segments, pools, options)
        if self._cascade and kept_count and nbest and nbest <= kept_count:
            pools = self._cascade.select_candidates(segments, pools, kept_count)
        elif SPLICED in names or (self.pruning and SPLICED in self.pruning.weights):
            pools = add_splices(self._extractor, segments, pools)
        nbest_lists = self._score_candidates(segments, pools, names, nbest)
        nbest_lists = self._rank_candidates(nbest_lists, nbest)
        return restore_markup(self._alignment_ensemble, segments, nbest_lists)

    def _retry_candidates(
        self, segments: list[Segment], pools: list[Pool], options: SearchOptions
    ) -> tuple[list[Segment], list[Pool]]:
        """Decode again each segment whose candidates copy it, stop early or lose part of it."""
        generators, vocabulary = self.generators, self.preprocessor.vocabulary
        pools = retry_copied_titles(generators, vocabulary, segments, pools, options)
        pools = complete_translations(generators, vocabulary, segments, pools, options)
        segments, pools = retry_unmet_constraints(generators, vocabulary, segments, pools, options)
        return retry_lost_values(generators, vocabulary, segments, pools, options)

    def _score_candidates(
        self, segments: list[Segment], pools: list[Pool], names: list[str], nbest: int | None
    ) -> list[list[Candidate]]:
        if self.pruning is None:
            return self._compute_features(segments, pools, names)
        costly_names = list_costly_scorers(self.scorers)
        cheap_names = [name for name in names if name not in costly_names]
        cheap_names += [name for name in self.pruning.weights if name not in cheap_names]
        nbest_lists = self._compute_features(segments, pools, cheap_names)
        nbest_lists = prune_candidates(nbest_lists, self.pruning, nbest)
        sources = [segment.text for segment in segments]
        return add_features(self._extractor, sources, nbest_lists, names)

    def _compute_features(
        self, segments: list[Segment], pools: list[Pool], names: list[str]
    ) -> list[list[Candidate]]:
        sources = [segment.text for segment in segments]
        nbest_lists = self._extractor.compute_features(sources, pools, names)
        set_confidences(pools, nbest_lists, self.languages[1])
        return nbest_lists

    def _rank_candidates(
        self, nbest_lists: list[list[Candidate]], nbest: int | None
    ) -> list[list[Candidate]]:
        weights = self.weights
        return [(ranked(pool, weights) if weights else pool)[:nbest] for pool in nbest_lists]

    def _translate_best(
        self,
        sources: Iterable[str],
        glossary: Glossary | None,
        memory: TranslationMemory | None,
        options: SearchOptions,
        runs_checks: bool = False,
    ) -> list[Candidate]:
        lines, names = validate_sentences(sources), list(self.weights or ())
        matches = [memory.get(line) if memory else None for line in lines]
        unmatched = [
            attach_memory(line, memory)
            for line, match in zip(lines, matches, strict=True)
            if match is None
        ]
        results = iter(self._translate_lines(unmatched, glossary, options, names, 1, runs_checks))
        return [
            next(results)[0] if match is None else Candidate(to_single_line(match), confidence=1.0)
            for match in matches
        ]

    def _translate_lines(
        self,
        lines: list[str],
        glossary: Glossary | None,
        options: SearchOptions,
        names: list[str],
        nbest: int | None,
        runs_checks: bool,
    ) -> list[list[Candidate]]:
        """Return an n-best list for each of `lines`. ICU messages are checked branch by branch."""

        def translate_texts(texts: list[str]) -> list[list[Candidate]]:
            nbest_lists = self._translate_plain_lines(texts, glossary, options, names, nbest)
            if not runs_checks:
                return nbest_lists
            return [
                review_candidates(text, candidates, self.preprocessor.vocabulary, glossary)
                for text, candidates in zip(texts, nbest_lists, strict=True)
            ]

        return translate_with_messages(lines, self.languages, translate_texts)

    def _translate_plain_lines(
        self,
        lines: list[str],
        glossary: Glossary | None,
        options: SearchOptions,
        names: list[str],
        nbest: int | None,
    ) -> list[list[Candidate]]:
        """Split `lines` into segments, translate each distinct segment once, and join them."""
        split = [self.preprocessor.split_segments(line, glossary) for line in lines]
        if any(isinstance(model, PromptedGenerator) for model in self.generators.values()):
            split = [
                [add_source_hints(segment, line) for segment in segments]
                for line, segments in zip(lines, split, strict=True)
            ]
        distinct = dict.fromkeys(segment for segments in split for segment in segments)
        pending = [segment for segment in distinct if has_words(segment.text)]
        results: dict[Segment, list[Candidate]] = {}
        for chunk in batched(pending, self.get_chunk_size(options.beam_size)):
            nbest_lists = self._translate_segments(list(chunk), options, names, nbest)
            results.update(zip(chunk, nbest_lists, strict=True))

        def get_nbest_list(segment: Segment) -> list[Candidate]:
            copy = Candidate(segment.source, dict.fromkeys(names, 0.0), confidence=1.0)
            return results.get(segment) or [copy]

        return [self._join_segments(parts, list(map(get_nbest_list, parts))) for parts in split]

    def _join_segments(
        self, segments: list[Segment], nbest_lists: list[list[Candidate]]
    ) -> list[Candidate]:
        """Build a line's k-th candidate from its segments' k-th, summing features and scores."""
        if len(nbest_lists) == 1:
            return nbest_lists[0]
        uses_spaces, joined = self.preprocessor.vocabulary.target_uses_spaces, []
        for rank in range(max(map(len, nbest_lists), default=1)):
            parts = [candidates[min(rank, len(candidates) - 1)] for candidates in nbest_lists]
            names = dict.fromkeys(name for part in parts for name in part.features)
            sums = {name: sum(part.features.get(name, 0.0) for part in parts) for name in names}
            text = join_translations(segments, [part.text for part in parts], uses_spaces)
            warnings = tuple(dict.fromkeys(warning for part in parts for warning in part.warnings))
            confidence = combine_confidences(part.confidence for part in parts)
            score = sum(part.score for part in parts)
            joined.append(Candidate(text, sums, score, warnings, confidence))
        return joined

    def _override_search(
        self,
        beam_size: int | None,
        length_penalty: float | None,
        sampling_top_k: int | None,
        seed: int | None,
        use_shortlist: bool | None,
    ) -> SearchOptions:
        values = {
            "beam_size": beam_size,
            "length_penalty": length_penalty,
            "sampling_top_k": sampling_top_k,
            "seed": seed,
            "use_shortlist": use_shortlist,
        }
        overrides = {name: value for name, value in values.items() if value is not None}
        return self.search.with_updates(**overrides) if overrides else self.search

    @cached_property
    def _extractor(self) -> FeatureExtractor:
        return FeatureExtractor(self.languages, self.scorers, list(self.generators))

    @cached_property
    def _cascade(self) -> Cascade | None:
        if self.weights and not self.pruning and can_use_cascade(self._extractor, self.weights):
            return Cascade(self._extractor, self.weights)
        return None

    def _get_cascade_size(self, options: SearchOptions) -> int | None:
        if self._cascade and options.use_shortlist and not options.sampling_top_k:
            return self._cascade.get_kept_count(options.beam_size)
        return None

    @cached_property
    def _alignment_ensemble(self) -> BaseEnsemble | None:
        """The first source-to-target ensemble, whose token scores align words."""
        scorers = [
            model for model in self.scorers.values() if not is_reversed(model, self.languages)
        ]
        return _find_ensemble([*self.generators.values(), *scorers])

    def _check_generators(self) -> None:
        if not self.generators:
            raise AntiphonError("A system needs at least one generator.")
        for name, generator in self.generators.items():
            check_base_name(name)
            direction = compare_language_pairs(generator.languages, self.languages)
            if direction == "reversed":
                raise AntiphonError(
                    f"{name} translates the other way, {' to '.join(generator.languages)}, "
                    "so it can be a feature but not a generator."
                )
            if direction == "unrelated":
                raise AntiphonError(
                    f"{name} translates {' to '.join(generator.languages)}, so it cannot be a "
                    f"generator for {' to '.join(self.languages)}."
                )


def _find_ensemble(models: Iterable[Generator | Scorer]) -> BaseEnsemble | None:
    return next((model for model in models if isinstance(model, BaseEnsemble)), None)
