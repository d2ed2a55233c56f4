"""Dispatches a request's sentences to batchers, by their estimated cost."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any

from antiphon.errors import AntiphonError
from antiphon.reranking.candidates import Candidate
from antiphon.server.batching import Batcher, RequestCanceledError
from antiphon.server.tasks import TranslateTask

# Costs are in bytes of plain text.
# About the batch size that saturates one core. A larger batch only adds latency.
BATCH_BYTES_PER_CORE = 3000
_MAX_SMALL_REQUEST_COST = 1000
_MAX_SENTENCE_COST = 2000

Results = dict[str, list[Candidate]]


class BatchDispatcher:
    """Runs small requests, large requests and expensive sentences on three separate batchers.

    A batch cannot be interrupted, so this keeps each class from waiting for a slower one.
    """

    def __init__(self, batch_bytes: int, char_limit: int) -> None:
        self._batchers = [Batcher(batch_bytes) for _ in range(3)]
        self._char_limit = char_limit

    def run_task(
        self,
        task: TranslateTask,
        sentences: Iterable[str],
        cancel_event: threading.Event,
        on_progress: Callable[[int], None] | None = None,
    ) -> Results:
        """Map each of `sentences` to its n-best list from `task`. Blocks until done.

        After each batch, `on_progress` receives the number of sentences that it finished.
        """
        results: Results = {}
        for group, future in self._submit_task(task, sentences, cancel_event, on_progress):
            results.update(zip(group, future.result(), strict=True))
        return results

    async def run_task_async(
        self, task: TranslateTask, sentences: Iterable[str], cancel_event: threading.Event
    ) -> Results:
        """Do the same as `run_task` without blocking a thread."""
        results: Results = {}
        for group, future in self._submit_task(task, sentences, cancel_event, None):
            results.update(zip(group, await asyncio.wrap_future(future), strict=True))
        return results

    def close(self) -> None:
        for batcher in self._batchers:
            batcher.close()

    def _submit_task(
        self,
        task: TranslateTask,
        sentences: Iterable[str],
        cancel_event: threading.Event,
        on_progress: Callable[[int], None] | None,
    ) -> list[tuple[list[str], Future[list[Any]]]]:
        costs = {}
        for sentence in sentences:
            if cancel_event.is_set():
                raise RequestCanceledError
            self._check_length(sentence)
            costs[sentence] = task.estimate_cost(sentence)
        small_batcher, large_batcher, expensive_batcher = self._batchers
        regular = [sentence for sentence, cost in costs.items() if cost <= _MAX_SENTENCE_COST]
        expensive = [sentence for sentence, cost in costs.items() if cost > _MAX_SENTENCE_COST]
        is_small = sum(costs[sentence] for sentence in regular) <= _MAX_SMALL_REQUEST_COST
        groups = {
            small_batcher if is_small else large_batcher: regular,
            expensive_batcher: expensive,
        }
        return [
            (group, batcher.submit_task(task, group, cancel_event, costs.__getitem__, on_progress))
            for batcher, group in groups.items()
            if group
        ]

    def _check_length(self, sentence: str) -> None:
        if len(sentence) > self._char_limit:
            raise AntiphonError(
                f"The sentence that starts {sentence[:40]!r} has {len(sentence):,} characters, "
                f"over the limit of {self._char_limit:,}. Split it."
            )
