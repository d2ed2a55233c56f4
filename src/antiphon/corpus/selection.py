"""In-domain data selection by cross-entropy difference (Moore and Lewis, 2010)."""

import heapq
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, compress
from pathlib import Path
from unicodedata import normalize

import numpy as np

from antiphon.corpus.ngrams import NgramModel
from antiphon.errors import AntiphonError
from antiphon.files import PathLike, is_pipe, read_line_blocks, read_lines, write_lines
from antiphon.text.lines import to_single_line
from antiphon.text.units import units

SAMPLE_LINES = 100_000  # Maximum number of lines from which any one model is estimated.
# Unit n-grams capture the topic. Character n-grams capture style and cover unseen words.
_UNIT_ORDER, _CHARACTER_ORDER = 2, 4
# Maximum fraction of the pool sample that is removed as in-domain before re-estimation.
_MAX_REMOVED_FRACTION = 0.25
# Added to every line's length, so that very short lines do not rank first by chance.
_LENGTH_SMOOTHING_UNITS = 10


def select_lines(
    pool: PathLike, in_domain: Callable[[], Iterable[str]], keep: int, encoding: str = "utf-8"
) -> Iterator[str]:
    """Yield the `keep` distinct, nonempty lines of `pool` most similar to `in_domain`, best first.

    `pool` is streamed twice, so memory use grows only with `keep`.
    """
    if keep < 1:
        raise AntiphonError(f"Cannot keep {keep} lines; keep must be at least 1.")
    domain_lines = _sample_lines(in_domain(), SAMPLE_LINES)
    if not domain_lines:
        raise AntiphonError("The in-domain text is empty. Provide lines from the target domain.")
    with _make_rereadable(pool, encoding) as (path, encoding):
        pool_lines = _sample_lines(read_lines(path, encoding), 2 * len(domain_lines))
        scorer = _MooreLewisScorer(domain_lines, pool_lines)
        top_lines = _TopLines(keep)
        for block in read_line_blocks(path, encoding):
            lines = list(_strip_lines(block))
            top_lines.update(zip(scorer.score(lines).tolist(), lines, strict=True))
    yield from top_lines.get_sorted()


class _MooreLewisScorer:
    """The sum of unit-level and character-level log-likelihood ratios, normalized by length."""

    def __init__(self, domain_lines: Sequence[str], pool_lines: Sequence[str]) -> None:
        samples = domain_lines, pool_lines
        self._unit_models = _ModelSet(_tokenize_units, _UNIT_ORDER, *samples)
        self._character_models = _ModelSet(_tokenize_characters, _CHARACTER_ORDER, *samples)
        # In-domain lines in the pool sample reduce the ratio, so re-estimate without them.
        scores = self.score(pool_lines)
        threshold = max(np.quantile(scores, 1 - _MAX_REMOVED_FRACTION), 0.0) if pool_lines else 0.0
        out_of_domain_lines = list(compress(pool_lines, scores <= threshold))
        self._unit_models.estimate_pool_models(out_of_domain_lines)
        self._character_models.estimate_pool_models(out_of_domain_lines)

    def score(self, lines: Sequence[str]) -> np.ndarray:
        folds = np.array([_get_fold(line) for line in lines])
        unit_lines = [_tokenize_units(line) for line in lines]
        character_lines = [_tokenize_characters(line) for line in lines]
        log_ratios = self._unit_models.compute_log_ratios(unit_lines, folds)
        log_ratios += self._character_models.compute_log_ratios(character_lines, folds)
        # A line of n units has n - 1 spaces, and `</s>` is scored too.
        lengths = [line.count(" ") + 2 + _LENGTH_SMOOTHING_UNITS for line in unit_lines]
        return log_ratios / np.array(lengths)


class _ModelSet:
    """One in-domain and two pool language models that use the same tokenization.

    A pool model overestimates its own training lines, which would then never be selected. The pool
    is therefore split into two folds by checksum, and each is scored by a model of the other.
    """

    def __init__(
        self,
        tokenize: Callable[[str], str],
        order: int,
        domain_lines: Sequence[str],
        pool_lines: Sequence[str],
    ) -> None:
        self._tokenize, self._order = tokenize, order
        # The models need one vocabulary for their `<unk>` probabilities to be comparable.
        token_counts = Counter(
            chain.from_iterable(tokenize(line).split() for line in chain(domain_lines, pool_lines))
        )
        self._vocabulary = [token for token, frequency in token_counts.items() if frequency > 1]
        self._domain_model = self._estimate_model(domain_lines)
        self.estimate_pool_models(pool_lines)

    def estimate_pool_models(self, lines: Sequence[str]) -> None:
        self._pool_models = [
            self._estimate_model([line for line in lines if _get_fold(line) != fold] or [""])
            for fold in (0, 1)
        ]

    def _estimate_model(self, lines: Sequence[str]) -> NgramModel:
        return NgramModel.estimate(map(self._tokenize, lines), self._order, self._vocabulary)

    def compute_log_ratios(self, tokenized_lines: Sequence[str], folds: np.ndarray) -> np.ndarray:
        log_ratios = self._domain_model.scores(tokenized_lines)
        for fold, model in enumerate(self._pool_models):
            log_ratios[folds == fold] -= model.scores(compress(tokenized_lines, folds == fold))
        return log_ratios


class _TopLines:
    """A bounded min-heap of the distinct lines with the highest scores."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._heap: list[tuple[float, str]] = []
        self._members: set[str] = set()

    def update(self, entries: Iterable[tuple[float, str]]) -> None:
        heap, members = self._heap, self._members
        for entry in entries:
            if (len(heap) < self._capacity or entry > heap[0]) and entry[1] not in members:
                members.add(entry[1])
                if len(heap) < self._capacity:
                    heapq.heappush(heap, entry)
                else:
                    members.remove(heapq.heapreplace(heap, entry)[1])

    def get_sorted(self) -> list[str]:
        return [line for _, line in sorted(self._heap, reverse=True)]


def _sample_lines(lines: Iterable[str], sample_size: int) -> list[str]:
    """Sample distinct lines by checksum, independently of their order and repetitions."""
    sample = _TopLines(sample_size)
    sample.update((_compute_checksum(line), line) for line in _strip_lines(lines))
    return sample.get_sorted()


def _strip_lines(lines: Iterable[str]) -> Iterator[str]:
    return filter(None, (to_single_line(line).strip() for line in lines))


def _tokenize_units(line: str) -> str:
    return " ".join(units(line))


def _tokenize_characters(line: str) -> str:
    return " ".join("▁".join(normalize("NFC", line).split()))


def _compute_checksum(line: str) -> int:
    return zlib.crc32(normalize("NFC", line).encode(errors="replace"))


def _get_fold(line: str) -> int:
    return _compute_checksum(line) & 1


@contextmanager
def _make_rereadable(path: PathLike, encoding: str) -> Iterator[tuple[PathLike, str]]:
    """Yield `path` and `encoding`, or those of a temporary copy if `path` is a pipe."""
    if not is_pipe(path):
        yield path, encoding
        return
    with tempfile.TemporaryDirectory() as directory:
        copy_path = Path(directory, "pool")
        write_lines(copy_path, read_lines(path, encoding))
        yield copy_path, "utf-8"
