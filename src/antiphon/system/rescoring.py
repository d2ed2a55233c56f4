"""Add model scores to existing n-best lists."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from antiphon.errors import AntiphonError
from antiphon.files import batch_by_size
from antiphon.progress import log
from antiphon.reranking.candidates import Candidate
from antiphon.scorers.base import Scorer
from antiphon.scorers.feature_names import FeatureName
from antiphon.search.generator import Generator
from antiphon.system.candidate_pool import PooledCandidate
from antiphon.system.features import FeatureExtractor
from antiphon.text.languages import score_language_match

_CHUNK_CHARACTERS = 8_000_000
_CANDIDATE_OVERHEAD_CHARACTERS = 50
# The number of sentences from which the translation direction is inferred.
_DIRECTION_SAMPLE_SIZE = 30

Entry = tuple[str, list[Candidate]]  # a source and its n-best list


def rescore_nbest_lists(
    scorers: Mapping[str, Scorer],
    entries: Iterable[Entry],
    source_language: str | None,
    per_token: bool,
) -> Iterator[list[Candidate]]:
    """Yield each n-best list with one more feature for each of `scorers`, under its name."""
    extractor = None
    for chunk in batch_by_size(entries, _count_characters, _CHUNK_CHARACTERS):
        sources, nbest_lists = zip(*chunk, strict=True)
        if extractor is None:
            languages = _find_direction(scorers, chunk[:_DIRECTION_SAMPLE_SIZE], source_language)
            extractor = FeatureExtractor(languages, scorers)
        pools = [[PooledCandidate(candidate.text) for candidate in nbest] for nbest in nbest_lists]
        for name in scorers:
            feature = FeatureName(name, "mean" if per_token else None)
            column = extractor.compute_column(sources, pools, feature)
            for candidate, value in zip(chain.from_iterable(nbest_lists), column, strict=True):
                candidate.features[name] = value
        yield from nbest_lists


def _count_characters(entry: Entry) -> int:
    source, nbest = entry
    overhead = _CANDIDATE_OVERHEAD_CHARACTERS * len(nbest)
    return len(source) + overhead + sum(len(candidate.text) for candidate in nbest)


def _find_direction(
    scorers: Mapping[str, Scorer], entries: Sequence[Entry], source_language: str | None
) -> tuple[str, str]:
    """Return the languages of `entries`, which matter only to scorers that are also generators."""
    for name, scorer in scorers.items():
        if isinstance(scorer, Generator):
            if source_language is None:
                return _infer_direction(scorer, scorer.languages, entries)
            return _match_direction(name, scorer.languages, source_language)
    return "und", "und"


def _match_direction(
    name: str, languages: tuple[str, str], source_language: str
) -> tuple[str, str]:
    """Return `languages`, with the best match for `source_language` first."""
    first, second = languages
    matches = [score_language_match(source_language, language) for language in (first, second)]
    if not any(matches):
        raise AntiphonError(f"--from {source_language}: {name} knows only {first} and {second}.")
    return (first, second) if matches[0] >= matches[1] else (second, first)


def _infer_direction(
    scorer: Scorer, languages: tuple[str, str], entries: Sequence[Entry]
) -> tuple[str, str]:
    """Return `languages` in the order that makes `entries` more probable per byte."""

    def score_per_byte(inputs: Sequence[str], outputs: Sequence[str]) -> float:
        byte_count = sum(len(text.encode()) for text in outputs)
        return sum(scorer.score(inputs, outputs)) / max(1, byte_count)

    sources, texts = [source for source, _ in entries], [nbest[0].text for _, nbest in entries]
    first, second = languages
    if score_per_byte(sources, texts) < score_per_byte(texts, sources):
        first, second = second, first
    log.info(f"Detected {first} as the source language. Override it with --from.")
    return first, second
