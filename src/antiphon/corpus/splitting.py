"""Sampling dev and test sets that have no sentence in common with the training data."""

import hashlib
import heapq
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise

import regex

from antiphon.text.languages import Pair

DEFAULT_HELD_OUT_SIZE = 1000
_MAX_HELD_OUT_FRACTION = 0.05
_MAX_HELD_OUT_CHARACTERS = 500
_IGNORED_CHARACTERS = regex.compile(r"[\p{P}\p{Z}\p{Cc}\p{Cf}]+")
# Some sampled pairs are rejected because their target occurs in an earlier pair.
_OVERSAMPLING_FACTOR = 4


def normalize_for_deduplication(sentence: str) -> str:
    """Apply NFKC and case folding to `sentence`, and remove its whitespace and punctuation."""
    folded = unicodedata.normalize("NFKC", sentence).casefold()
    return _IGNORED_CHARACTERS.sub("", folded.replace(" ", ""))


def create_overlap_predicate(held_out: Iterable[Pair]) -> Callable[[Pair], bool]:
    """Return a predicate that is true if either normalized side of a pair occurs in `held_out`."""
    keys = {normalize_for_deduplication(side) for pair in held_out for side in pair} - {""}
    return lambda pair: bool(keys) and not keys.isdisjoint(map(normalize_for_deduplication, pair))


def remove_overlap(pairs: Iterable[Pair], held_out: Iterable[Pair]) -> Iterator[Pair]:
    """Yield the `pairs` with no sentence in `held_out`, ignoring case, spacing and punctuation."""
    overlaps = create_overlap_predicate(held_out)
    return (pair for pair in pairs if not overlaps(pair))


def limit_held_out_size(pairs: Iterable[Pair], requested_size: int) -> int:
    """Return `requested_size`, limited to `_MAX_HELD_OUT_FRACTION` of the number of `pairs`."""
    pair_count = sum(1 for _ in islice(pairs, round(requested_size / _MAX_HELD_OUT_FRACTION)))
    return round(pair_count * _MAX_HELD_OUT_FRACTION)


def split_off(
    pairs: Callable[[], Iterable[Pair]], sizes: Sequence[int], seed: int = 1
) -> tuple[Iterator[Pair], list[list[Pair]]]:
    """Return the remaining pairs, as a lazy iterator, and one held-out set for each of `sizes`.

    `pairs` is called twice. No sentence occurs in two splits. If the corpus has too few eligible
    pairs, all held-out sets shrink proportionally.
    """
    total_size = sum(sizes)
    held_out: list[Pair] = []
    seen_keys: set[str] = set()
    sample = _sample_pairs(pairs(), _OVERSAMPLING_FACTOR * total_size, seed) if total_size else []
    for pair in sample:
        keys = {normalize_for_deduplication(side) for side in pair}
        if len(held_out) < total_size and seen_keys.isdisjoint(keys):
            held_out.append(pair)
            seen_keys |= keys
    offsets = [
        sum(sizes[:index]) * len(held_out) // max(total_size, 1) for index in range(len(sizes) + 1)
    ]

    def read_remaining_pairs() -> Iterator[Pair]:
        yield from remove_overlap(pairs(), held_out)

    return read_remaining_pairs(), [held_out[start:end] for start, end in pairwise(offsets)]


def _sample_pairs(pairs: Iterable[Pair], sample_size: int, seed: int) -> list[Pair]:
    """Sample eligible pairs with distinct sources, in random order.

    The priority is a hash of the source, so duplicates do not raise a sentence's probability.
    """
    heap: list[tuple[bytes, Pair]] = []
    priorities: set[bytes] = set()
    for pair in pairs:
        key = f"{seed} {normalize_for_deduplication(pair[0])}"
        priority = hashlib.blake2b(key.encode(), digest_size=8).digest()
        is_too_low = len(heap) == sample_size and priority < heap[0][0]
        if is_too_low or priority in priorities or not _is_eligible(pair):
            continue
        priorities.add(priority)
        heapq.heappush(heap, (priority, pair))
        if len(heap) > sample_size:
            priorities.remove(heapq.heappop(heap)[0])
    return [pair for _, pair in sorted(heap, reverse=True)]


def _is_eligible(pair: Pair) -> bool:
    return normalize_for_deduplication(pair[0]) != normalize_for_deduplication(pair[1]) and all(
        len(side) <= _MAX_HELD_OUT_CHARACTERS and any(map(str.isalnum, side)) for side in pair
    )
