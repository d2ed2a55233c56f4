"""The amount of text that a run can use within its time budget. Larger corpora are sampled."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from antiphon.runtime.config import Runtime
from antiphon.text.languages import Pair
from antiphon.training.launcher import get_world_size

# Slightly more than one core passes through the smallest network.
_TRAINING_BYTES_PER_CORE_SECOND = 50_000
# The time of a short run that is not spent on training, up to half of it.
_OVERHEAD_SECONDS = 50
# Decoding then takes about 5% of the budget for dev, and up to a quarter for test.
_DECODING_COST_PER_SECOND = {"dev": 400, "test": 1600}
# With fewer pairs, tuning overfits and BLEU is too noisy.
MIN_SAMPLE_PAIRS = 300


type OpenPairs = Callable[[], Iterable[Pair]]


def count_bytes(pair: Pair) -> int:
    return len((pair[0] + pair[1]).encode())


def estimate_decoding_cost(pair: Pair) -> float:
    """Return the bytes of `pair`, weighted by length: 1 at 80 bytes and 2 at 360.

    A long sentence costs more for each token, in attention and in retries.
    """
    byte_count = count_bytes(pair)
    return byte_count * (200 + byte_count) / 280


@dataclass(frozen=True)
class SizeLimits:
    budget_seconds: float
    core_count: int

    @classmethod
    def from_budget(cls, seconds: float | None, runtime: Runtime) -> Self | None:
        """Return None without a budget, or on a GPU, whose speed is not known in advance."""
        on_cpu = runtime.resolve_device() == "cpu"
        return (
            cls(seconds, runtime.thread_count * get_world_size(runtime))
            if seconds and on_cpu
            else None
        )

    def sample_corpus(self, split: str, open_corpus: OpenPairs) -> "CorpusSample":
        """Return the part of the train, dev or test `split` that fits the budget."""
        seconds = self.budget_seconds
        if split != "train":
            max_cost = _DECODING_COST_PER_SECOND[split] * seconds
            return CorpusSample.from_limit(open_corpus, estimate_decoding_cost, max_cost)
        core_seconds = self.core_count * max(seconds - _OVERHEAD_SECONDS, seconds / 2)
        max_bytes = _TRAINING_BYTES_PER_CORE_SECOND * core_seconds
        return CorpusSample.from_limit(open_corpus, count_bytes, max_bytes)


@dataclass(frozen=True)
class CorpusSample:
    """A reproducible uniform sample of a corpus, in the corpus's order."""

    open_corpus: OpenPairs
    total_count: int
    sample_count: int

    @classmethod
    def from_limit(
        cls, open_corpus: OpenPairs, get_size: Callable[[Pair], float], max_size: float
    ) -> Self:
        """Choose as many pairs as have `max_size` on average, and at least `MIN_SAMPLE_PAIRS`."""
        pair_count, total_size = 0, 0.0
        for pair in open_corpus():
            pair_count += 1
            total_size += get_size(pair)
        affordable_count = int(pair_count * max_size / max(total_size, 1))
        return cls(
            open_corpus, pair_count, min(pair_count, max(MIN_SAMPLE_PAIRS, affordable_count))
        )

    @property
    def is_complete(self) -> bool:
        return self.sample_count == self.total_count

    def read_pairs(self) -> Iterator[Pair]:
        """Yield the sample, by selection sampling (Knuth's Algorithm S)."""
        rng, needed_count = random.Random(0), self.sample_count
        for index, pair in enumerate(self.open_corpus()):
            if rng.random() * (self.total_count - index) < needed_count:
                needed_count -= 1
                yield pair
