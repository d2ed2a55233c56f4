"""Dynamic batching of sentences from concurrent requests, scheduled round-robin."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

# Returns one result per sentence. Sentences can share a batch if their tasks compare equal.
Task = Callable[[list[str]], Sequence[Any]]

# The wait for the previous batch's clients lasts as long as that batch took, up to this limit.
_MAX_BATCH_DELAY_SECONDS = 0.05


class RequestCanceledError(Exception):
    """The client disconnected or the batcher was closed before the request finished."""


@dataclass(eq=False)
class _BatchRequest:
    task: Task
    sentences: Sequence[str]
    pending: deque[str]
    cancel_event: threading.Event
    get_cost: Callable[[str], int]
    on_progress: Callable[[int], None] | None
    results: dict[str, Any] = field(default_factory=dict)
    error: Exception | None = None
    future: Future[list[Any]] = field(default_factory=Future)


# The sentences that each request contributes to one batch.
_Batch = dict[_BatchRequest, list[str]]


def _count_bytes(sentence: str) -> int:
    return len(sentence.encode()) + 1


class Batcher:
    """Runs batches that cost about as much as `batch_bytes` of plain text, on one worker thread.

    Requests add sentences to a batch round-robin and then move to the back of the queue, so a
    small request waits for one or two batches and not for the whole of a large request.
    """

    def __init__(self, batch_bytes: int) -> None:
        self._batch_bytes = batch_bytes
        self._requests: list[_BatchRequest] = []
        self._condition = threading.Condition()
        self._is_closed = False
        self._expected_request_count = 0  # The next batch is delayed until this many are queued.
        threading.Thread(target=self._run_worker, name="batcher", daemon=True).start()

    def submit_task(
        self,
        task: Task,
        sentences: Sequence[str],
        cancel_event: threading.Event,
        get_cost: Callable[[str], int] = _count_bytes,
        on_progress: Callable[[int], None] | None = None,
    ) -> Future[list[Any]]:
        """Return a future for `task(sentences)`. `sentences` must not be empty.

        The future raises `RequestCanceledError` if `cancel_event` is set while sentences remain.
        `on_progress` receives the number of sentences that each batch finished.
        """
        # Sentences of similar length finish decoding at about the same step.
        pending = deque(sorted(dict.fromkeys(sentences), key=len))
        request = _BatchRequest(task, sentences, pending, cancel_event, get_cost, on_progress)
        request.future.set_running_or_notify_cancel()  # Only `cancel_event` cancels a request.
        with self._condition:
            if self._is_closed:
                raise RequestCanceledError
            self._requests.append(request)
            if len(self._requests) >= self._expected_request_count:
                self._condition.notify()
        return request.future

    def close(self) -> None:
        """Cancel all queued requests and stop the worker thread."""
        with self._condition:
            self._is_closed = True
            self._condition.notify()

    def _run_worker(self) -> None:
        deadline = 0.0
        while self._wait_for_requests(deadline):
            start_time = time.monotonic()
            batch, is_full = self._build_batch()
            _run_batch(batch)
            end_time = time.monotonic()
            deadline = end_time + min(end_time - start_time, _MAX_BATCH_DELAY_SECONDS)
            with self._condition:
                self._expected_request_count = 0 if is_full else len(self._requests)
                unserved = [request for request in self._requests if request not in batch]
                self._requests = [*unserved, *batch]
                self._resolve_requests(lambda request: bool(request.error) or not request.pending)

    def _wait_for_requests(self, deadline: float) -> bool:
        """Block until a request is queued. Return False if the batcher is closed.

        Clients often send their next request right after a response, so wait for them until
        `deadline` (monotonic seconds). Otherwise they would split into alternating groups with
        small, inefficient batches. A single client is never delayed, as no other is expected.
        """
        with self._condition:
            self._condition.wait_for(
                lambda: len(self._requests) >= self._expected_request_count,
                timeout=deadline - time.monotonic(),
            )
            self._expected_request_count = 0
            while True:
                self._resolve_requests(
                    lambda request: self._is_closed or request.cancel_event.is_set()
                )
                if self._requests or self._is_closed:
                    return not self._is_closed
                self._condition.wait()

    def _resolve_requests(self, is_finished: Callable[[_BatchRequest], bool]) -> None:
        for request in list(filter(is_finished, self._requests)):
            self._requests.remove(request)
            if request.error or request.pending:
                request.future.set_exception(request.error or RequestCanceledError())
            else:
                request.future.set_result([request.results[text] for text in request.sentences])

    def _build_batch(self) -> tuple[_Batch, bool]:
        """Return the next batch, and whether it reached `batch_bytes`."""
        with self._condition:
            task = self._requests[0].task
            queue = deque(request for request in self._requests if request.task == task)
        batch: _Batch = {}
        remaining_bytes = self._batch_bytes
        while queue and remaining_bytes > 0:
            request = queue.popleft()
            sentence = request.pending.popleft()
            batch.setdefault(request, []).append(sentence)
            remaining_bytes -= request.get_cost(sentence)
            if request.pending:
                queue.append(request)
        return batch, remaining_bytes <= 0


def _run_batch(batch: _Batch) -> None:
    """Run the requests' common task, and store the results or the exception on each request."""
    first_request = next(iter(batch))
    all_sentences = [sentence for sentences in batch.values() for sentence in sentences]
    try:
        results = dict(zip(all_sentences, first_request.task(all_sentences), strict=True))
    except Exception as error:
        if len(batch) == 1:
            first_request.error = error
            return
    else:
        for request, sentences in batch.items():
            request.results.update((sentence, results[sentence]) for sentence in sentences)
            if request.on_progress:
                request.on_progress(len(sentences))
        return
    # Retry separately, so that a sentence cannot fail other requests or leak into their errors.
    for request, sentences in batch.items():
        _run_batch({request: sentences})
