import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from antiphon.runtime.config import Runtime
from antiphon.runtime.devices import pool_devices
from antiphon.workflow.scheduler import Scheduler
from antiphon.workflow.stage import Stage, StageResources


@pytest.mark.parametrize("pooled", [False, True])
def test_training_stage_runs_alone_only_on_pooled_devices(pooled, tmp_path, monkeypatch):
    intervals = {}

    def record_interval(context, name):
        start = time.monotonic()
        time.sleep(0.3)
        intervals[name] = start, time.monotonic()

    monkeypatch.setattr(
        "antiphon.workflow.scheduler.open_executor", lambda *_: ThreadPoolExecutor(3)
    )
    workers = [Runtime(device="cpu", threads=1)] * 3
    if pooled:
        workers = [pool_devices(worker, workers) for worker in workers]
    stages = [
        Stage(
            name, record_interval, {"name": name}, cache_id="record", resources=StageResources(kind)
        )
        for name, kind in (("before", "data"), ("train", "training"), ("after", "data"))
    ]
    Scheduler(tmp_path, workers, stages).run()
    start, end = intervals.pop("train")
    assert [other[0] < end and start < other[1] for other in intervals.values()] == [not pooled] * 2
