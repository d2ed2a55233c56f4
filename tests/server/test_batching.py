import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from waiting import wait_until

from antiphon.errors import AntiphonError
from antiphon.server.batching import Batcher, RequestCanceledError


@pytest.fixture
def submit_request(system):
    """Queue requests on a batcher that fits five sentences and is blocked until `resume_event`."""
    batcher = Batcher(batch_bytes=25)
    system.resume_event.clear()

    def submit_request(sentences, cancel_event=None):
        return batcher.submit_task(system.translate, sentences, cancel_event or threading.Event())

    submit_request(["busy"])
    wait_until(lambda: system.batches)
    yield submit_request
    system.resume_event.set()
    batcher.close()


def test_queued_requests_share_a_batch(system, submit_request):
    futures = [submit_request([f"Hi {index}"]) for index in range(5)]
    system.resume_event.set()
    assert [future.result() for future in futures] == [[f"Hallo {index}"] for index in range(5)]
    assert system.batches[1:] == [[f"Hi {index}" for index in range(5)]]


def test_large_request_does_not_starve_small_request(system, submit_request):
    sentences = [f"{index:04}" for index in range(200)]
    large, small = submit_request(sentences), submit_request(["Bye!"])
    system.resume_event.set()
    assert (large.result(), small.result()) == (sentences, ["Tschüss!"])
    assert "Bye!" in system.batches[1]
    assert max(map(len, system.batches)) == 5


def test_requests_are_scheduled_round_robin_across_batches(system, submit_request):
    futures = [
        submit_request([f"{client}-{index:02}" for index in range(20)]) for client in range(10)
    ]
    system.resume_event.set()
    assert all(len(future.result()) == 20 for future in futures)
    assert sorted(system.batches[1] + system.batches[2]) == [f"{client}-00" for client in range(10)]


def test_failure_is_isolated_to_its_request(system, submit_request):
    before, failing, after = (submit_request([text]) for text in ("Hi", "reject", "Bye"))
    system.resume_event.set()
    assert (before.result(), after.result()) == (["Hallo"], ["Tschüss"])
    with pytest.raises(AntiphonError, match="reject"):
        failing.result()


def test_canceled_request_is_not_translated(system, submit_request):
    cancel_event = threading.Event()
    canceled, active = submit_request(["Hi"], cancel_event), submit_request(["Bye"])
    cancel_event.set()
    system.resume_event.set()
    assert active.result() == ["Tschüss"]
    with pytest.raises(RequestCanceledError):
        canceled.result()
    assert system.batches[1:] == [["Bye"]]


def test_closed_loop_clients_converge_to_one_batch():
    batcher, batch_sizes = Batcher(1000), []

    def echo_slowly(sentences):
        batch_sizes.append(len(sentences))
        time.sleep(0.1)
        return sentences

    def run_client(index):
        time.sleep(0.01 * index)
        for _ in range(4):
            batcher.submit_task(echo_slowly, [str(index)], threading.Event()).result()

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(run_client, range(4)))
    batcher.close()
    assert max(batch_sizes) == 4


def test_concurrent_requests_get_their_results_in_order():
    batcher = Batcher(40)
    tasks = [lambda texts, suffix=suffix: [text + suffix for text in texts] for suffix in "!?"]

    def run_client(seed):
        rng = random.Random(seed)
        for _ in range(20):
            sentences = ["x" * rng.randrange(60) for _ in range(rng.randrange(1, 12))]
            task = rng.choice(tasks)
            assert batcher.submit_task(task, sentences, threading.Event()).result() == task(
                sentences
            )

    with ThreadPoolExecutor(8) as executor:
        list(executor.map(run_client, range(8)))
    batcher.close()
