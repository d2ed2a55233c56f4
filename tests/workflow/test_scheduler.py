"""Caching and scheduling, with stages that only write a few bytes."""

import os
import shutil
import signal
import time

import pytest
from fixtures import save_random_model

from antiphon.errors import AntiphonError
from antiphon.options import Options
from antiphon.runtime.config import Runtime
from antiphon.workflow.layout import lock_directory
from antiphon.workflow.scheduler import Scheduler
from antiphon.workflow.stage import ExternalInput, Stage, StageResources

WORKER = Runtime(device="cpu", threads=1)


def create_stage(name, function, arguments, **unhashed_arguments):
    cache_id = function.__name__
    return Stage(
        name, function, arguments, cache_id=cache_id, unhashed_arguments=unhashed_arguments
    )


def run_stages(cache, targets, worker_count=1):
    scheduler = Scheduler(cache, [WORKER] * worker_count, targets)
    scheduler.run()
    return scheduler.results


@pytest.fixture
def calls():
    return []


@pytest.fixture
def run_pipeline(tmp_path, calls):
    """A user's file, its two halves, and the first half repeated."""

    def split_text(context, path):
        calls.append("halve")
        first, second = path.read_text().lower().split()
        (context.output_directory / "first.txt").write_text(first)
        (context.output_directory / "second.txt").write_text(second)

    def repeat_text(context, half, times, clock):
        calls.append("repeat")
        (context.output_directory / "result").write_text(
            half.with_suffix(".txt").read_text() * times
        )

    def run_chain(text, times=2):
        (path := tmp_path / "input").write_text(text)
        halves = create_stage("halve", split_text, {"path": ExternalInput(path, [path])})
        last = create_stage(
            "repeat", repeat_text, {"half": halves / "first", "times": times}, clock=time.time()
        )
        calls.clear()
        return (run_stages(tmp_path / "cache", [last])[last].directory / "result").read_text()

    return run_chain


def test_only_changed_stages_rerun(run_pipeline, calls):
    assert (run_pipeline("a b"), calls) == ("aa", ["halve", "repeat"])
    assert (run_pipeline("a b"), calls) == ("aa", [])
    assert (run_pipeline("a b", times=3), calls) == ("aaa", ["repeat"])
    assert (run_pipeline("A c"), calls) == ("aa", ["halve"])
    assert (run_pipeline("z b"), calls) == ("zz", ["halve", "repeat"])


def test_equal_stages_run_once(tmp_path, calls):
    def record_call(context):
        calls.append(context.output_directory.parent.name)

    first, second, third = (create_stage(name, record_call, {}) for name in ("b", "a", "c"))
    results = run_stages(tmp_path, [first, second]) | run_stages(tmp_path, [third])
    assert [name[0] for name in calls] == ["b"]
    assert results[first] == results[second] == results[third]


def test_stage_resumes_from_equal_interrupted_stage(tmp_path):
    def fail_once(context):
        if not (context.scratch_directory / "saved").exists():
            (context.scratch_directory / "saved").touch()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_stages(tmp_path, [create_stage("earlier", fail_once, {})])
    (result,) = run_stages(tmp_path, [create_stage("later", fail_once, {})]).values()
    assert list(tmp_path.iterdir()) == [result.directory.parent]


def test_finds_stage_finished_under_another_name(tmp_path):
    def do_nothing(context):
        pass

    waiting = Scheduler(tmp_path, [WORKER], [create_stage("here", do_nothing, {})])
    assert waiting.find_ready_stages()
    run_stages(tmp_path, [create_stage("there", do_nothing, {})])
    assert not waiting.find_ready_stages()


def test_failed_stage_keeps_scratch_without_result(tmp_path):
    def fail_once(context):
        (
            context.output_directory / f"attempt-{len(list(context.scratch_directory.iterdir()))}"
        ).touch()
        if not (context.scratch_directory / "saved").exists():
            (context.scratch_directory / "saved").touch()
            raise OSError(28, "No space left on device")

    stage = create_stage("flaky", fail_once, {})
    with pytest.raises(AntiphonError, match=r"flaky.*No space left"):
        run_stages(tmp_path, [stage])
    assert not Scheduler(tmp_path, [WORKER], [stage]).results
    assert [path.name for path in run_stages(tmp_path, [stage])[stage].directory.iterdir()] == [
        "attempt-1"
    ]


def test_independent_stages_run_in_parallel(tmp_path):
    def wait_for_peer(context, name, peer):
        (tmp_path / name).touch()
        deadline = time.monotonic() + 60
        while not (tmp_path / peer).exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        (context.output_directory / "met").write_text(str((tmp_path / peer).exists()))

    stages = [
        create_stage(name, wait_for_peer, {"name": name, "peer": peer})
        for name, peer in ("ab", "ba")
    ]
    results = run_stages(tmp_path / "cache", stages, worker_count=2)
    assert [(results[stage].directory / "met").read_text() for stage in stages] == ["True", "True"]


def test_killed_worker_is_reported(tmp_path):
    def kill_worker(context):
        os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(AntiphonError, match=r"killed while running `killed`.*Rerun"):
        run_stages(tmp_path, [create_stage("killed", kill_worker, {})], worker_count=2)


def test_second_run_in_directory_is_rejected(tmp_path):
    with (
        lock_directory(tmp_path),
        pytest.raises(AntiphonError, match="Another run"),
        lock_directory(tmp_path),
    ):
        pass


def test_recorded_stage_is_not_repeated_after_kill(tmp_path, run_pipeline, calls):
    run_pipeline("a b")
    (directory,) = tmp_path.glob("cache/repeat-*")
    directory.rename(f"{directory}.partial")
    assert (run_pipeline("a b"), calls) == ("aa", [])


def test_locks_and_temporary_files_are_removed(tmp_path):
    def interrupt_while_saving(context):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            (context.scratch_directory / ".aside-12345678-checkpoint").touch()
            raise KeyboardInterrupt
        assert not list(context.scratch_directory.iterdir())

    stage = create_stage("saving", interrupt_while_saving, {})
    with pytest.raises(KeyboardInterrupt):
        run_stages(tmp_path / "cache", [stage])
    directory = run_stages(tmp_path / "cache", [stage])[stage].directory.parent
    assert list(directory.parent.iterdir()) == [directory]
    directory.with_suffix(".lock").touch()  # as a killed process can leave it
    run_stages(tmp_path / "cache", [stage])
    assert list(directory.parent.iterdir()) == [directory]


@pytest.mark.parametrize("name", ["weights.safetensors", "model.json"])
@pytest.mark.parametrize(
    "corrupt_file",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"32", b"33", 1)),
        lambda path: path.unlink(),
    ],
)
def test_corrupt_cached_file_is_named(tmp_path, name, corrupt_file):
    def copy_model(context, model):
        shutil.copytree(model, context.output_directory / "model")

    trained = create_stage(
        "train", lambda context: save_random_model(context.output_directory / "model"), {}
    )
    copied = create_stage("assemble", copy_model, {"model": trained / "model"})
    directory = run_stages(tmp_path, [trained])[trained].directory
    corrupt_file(path := directory / "model" / name)
    for target in (trained, copied):
        with pytest.raises(
            AntiphonError, match=f"{path} is missing or corrupt.*delete {directory.parent} "
        ):
            run_stages(tmp_path, [target])
    shutil.rmtree(directory.parent)
    assert (run_stages(tmp_path, [copied])[copied].directory / "model" / name).exists()


def test_corrupt_record_is_named(tmp_path, run_pipeline):
    run_pipeline("a b")
    (record,) = tmp_path.glob("cache/halve-*/stage.json")
    record.write_text("{")
    with pytest.raises(AntiphonError, match=f"{record} is missing or corrupt"):
        run_pipeline("a b")


def find_directory(cache, arguments, function=print, precision=None, **fields):
    stage = Stage("stage", function, arguments, **{"cache_id": "test"} | fields)
    return Scheduler(cache, [Runtime(precision=precision)], [stage]).directories[stage]


def test_key_ignores_names_and_options_at_their_defaults(tmp_path):
    class OldOptions(Options):
        steps: int = 1

    class NewOptions(OldOptions):
        dropout: float = 0.1

    expected = find_directory(tmp_path, {"old": OldOptions(steps=2)})
    assert find_directory(tmp_path, {"new": NewOptions(steps=2)}, function=repr) == expected
    assert find_directory(tmp_path, {"new": NewOptions(steps=2, dropout=0)}) != expected


def test_key_depends_on_cache_id_extra_key_and_device_precision(tmp_path):
    default = find_directory(tmp_path, {})
    assert find_directory(tmp_path, {}, precision="int8") == default
    assert find_directory(tmp_path, {}, cache_id="other") != default
    assert find_directory(tmp_path, {}, extra_key=60) != default
    assert (
        find_directory(tmp_path, {}, precision="int8", resources=StageResources("decoding"))
        != default
    )
