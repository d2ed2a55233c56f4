"""Group sentences into batches, and run the batches on threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import torch

# Above this many rows, CPU matmuls get no faster and the logits no longer fit in the caches.
_MAX_BATCH_ROWS = 192
# A row of a sentence with more tokens than this counts as several rows, which bounds memory.
_TOKENS_PER_ROW = 64


def run_batches[Result](
    process_batch: Callable[[list[int]], list[Result]], batches: list[list[int]], threads: int = 1
) -> list[Result]:
    """Call `process_batch` on each batch of indices, and return the results in index order."""

    def run_batch(batch: list[int]) -> list[Result]:
        with torch.inference_mode():
            return process_batch(batch)

    if threads == 1 or len(batches) < 2:
        outputs = [run_batch(batch) for batch in batches]
    else:
        with ThreadPoolExecutor(threads) as pool:
            outputs = list(pool.map(run_batch, batches))
    results = {
        index: result
        for batch, output in zip(batches, outputs, strict=True)
        for index, result in zip(batch, output, strict=True)
    }
    return [results[index] for index in range(len(results))]


def create_packed_batches(
    lengths: list[int], row_counts: list[int], threads: int
) -> list[list[int]]:
    """Group indices by length for a backend without padding, with a batch for each thread.

    Item `i` has `lengths[i]` tokens and occupies `row_counts[i]` decoder rows.
    """
    costs = [
        row_count * max(1, length / _TOKENS_PER_ROW)
        for row_count, length in zip(row_counts, lengths, strict=True)
    ]
    max_cost = min(_MAX_BATCH_ROWS, sum(costs) / threads + max(costs, default=0) / 2)
    batches: list[list[int]] = []
    batch_cost = float("inf")
    for index in _argsort_descending(lengths):
        if (batch_cost := batch_cost + costs[index]) > max_cost:
            batches.append([])
            batch_cost = costs[index]
        batches[-1].append(index)
    return batches


def create_padded_batches(
    lengths: list[int], get_batch_size: Callable[[int], int]
) -> list[list[int]]:
    """Group indices by length into batches of `get_batch_size(max_length_in_batch)` items."""
    order, batches, start = _argsort_descending(lengths), [], 0
    while start < len(order):
        batches.append(order[start : start + get_batch_size(lengths[order[start]])])
        start += len(batches[-1])
    return batches


def _argsort_descending(lengths: list[int]) -> list[int]:
    return sorted(range(len(lengths)), key=lambda index: -lengths[index])
