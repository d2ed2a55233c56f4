import pytest
import torch

from antiphon.runtime.config import Runtime
from antiphon.runtime.cpu_features import INSTRUCTION_SET
from antiphon.runtime.devices import (
    DeviceGroup,
    allocate_devices,
    get_decoding_runtime,
    get_devices,
    pool_devices,
)


@pytest.mark.parametrize(
    ("gpu_count", "model_count", "expected"),
    [
        (4, 6, [[0], [1], [2], [3]]),
        (4, 2, [[0, 1], [2, 3]]),
        (8, 3, [[0, 1], [2, 3], [4, 5]]),
        (3, 2, [[0], [1]]),
        (3, 1, [[0, 1, 2]]),
        (1, 1, [[0]]),
    ],
)
def test_gpus_are_allocated_equally(gpu_count, model_count, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpu_count)
    workers = allocate_devices(Runtime(threads=24, precision="float32"), model_count)
    groups = [[f"cuda:{index}" for index in indices] for indices in expected]
    assert list(map(get_devices, workers)) == groups
    assert [worker.to_keywords() for worker in workers] == [
        {"device": group[0], "threads": 24 // len(groups), "precision": "float32"}
        for group in groups
    ]


def test_updating_a_device_group_keeps_its_devices():
    group = DeviceGroup.from_devices(Runtime(), ["cpu", "cpu"])
    assert get_devices(group.with_updates(threads=2)) == ["cpu", "cpu"]


@pytest.mark.skipif(INSTRUCTION_SET is None, reason="this CPU has no int8 path")
@pytest.mark.parametrize(("precision", "expected"), [("int8", 8), ("float32", 2)])
def test_pooled_workers_decode_on_all_threads_only_in_int8(precision, expected):
    workers = allocate_devices(Runtime(device="cpu", threads=8, precision=precision), 4)
    assert get_decoding_runtime(workers[0]).thread_count == 2
    assert get_decoding_runtime(pool_devices(workers[0], workers)).thread_count == expected
