import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from server.fakes import FakeSystem
from waiting import wait_until

from antiphon.server.dispatcher import BatchDispatcher
from antiphon.server.language_pairs import LanguagePair
from antiphon.server.tasks import TranslateTask

MEDIUM_REQUEST = [f"This is sentence number {index}" for index in range(100)]


@pytest.mark.parametrize(
    ("slow_request", "terms", "other_request"),
    [
        (["word " * 1500 + "END"], (), MEDIUM_REQUEST),
        (["word %s " * 40], (), MEDIUM_REQUEST),
        (["<b>word</b> and " * 20], (), MEDIUM_REQUEST),
        (["word and " * 40], (("word", "Wort"),), MEDIUM_REQUEST),
        (MEDIUM_REQUEST, (), ["Hi"]),
    ],
    ids=["long", "placeholders", "tags", "terms", "large request"],
)
def test_slow_request_does_not_block_cheaper_request(system, slow_request, terms, other_request):
    dispatcher, cancel_event = BatchDispatcher(1000, 100_000), threading.Event()
    slow_task = TranslateTask(LanguagePair(system), terms)
    system.resume_event.clear()
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(dispatcher.run_task, slow_task, slow_request, cancel_event)
        wait_until(lambda: system.batches)
        other_task = TranslateTask(LanguagePair(FakeSystem()))
        assert list(dispatcher.run_task(other_task, other_request, cancel_event)) == other_request
        assert not future.done()
        system.resume_event.set()
    assert list(future.result()) == slow_request
    dispatcher.close()


def test_placeholders_reduce_batch_size(system):
    dispatcher, task = BatchDispatcher(1000, 100_000), TranslateTask(LanguagePair(system))
    batch_sizes = []
    for word in ("it", "%s"):
        system.batches.clear()
        sentences = [f"Copy {word} to {word} and {word}, then {word} {n}" for n in range(100)]
        dispatcher.run_task(task, sentences, threading.Event())
        batch_sizes.append(len(system.batches[0]))
    dispatcher.close()
    assert batch_sizes[0] > 2 * batch_sizes[1]
