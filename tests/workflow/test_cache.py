"""`status` and `prune`, with stages that only write a few bytes."""

import pytest

from antiphon.errors import AntiphonError
from antiphon.progress import report_progress
from antiphon.runtime.config import Runtime
from antiphon.workflow.cache import list_cache_entries
from antiphon.workflow.layout import lock_directory
from antiphon.workflow.scheduler import Scheduler
from antiphon.workflow.stage import Stage


def write_text(context, text, dependency=None, callback=None):
    (context.output_directory / "text").write_text(text.lower() * 1000)
    report_progress(3, 8, "going well")
    if callback:
        callback()


def raise_error():
    raise AntiphonError("stopped")


def create_stage(name, callback, **arguments):
    unhashed = {"callback": callback}
    return Stage(name, write_text, arguments, cache_id="write", unhashed_arguments=unhashed)


def run_build(directory, first="a", second="b", in_first=None, in_second=None):
    """Run a chain of three stages. `in_first` and `in_second` are called inside those stages."""
    stage = create_stage("first", in_first, text=first)
    stage = create_stage("second", in_second, text=second, dependency=stage)
    stage = create_stage("last one", None, text="c", dependency=stage)
    workers = [Runtime(device="cpu", threads=1)]
    scheduler = Scheduler(directory / "stages", workers, [stage], write_listing=True)
    with lock_directory(directory / "stages"):
        scheduler.run()
    return list(map(scheduler.directories.get, scheduler.stages))


def get_states(run):
    return [entry.state for entry in list_cache_entries(run / "stages")]


def test_status_shows_running_partial_and_done(tmp_path, antiphon):
    def check_states_and_fail():
        assert get_states(tmp_path) == ["done", "running", "missing"]
        raise_error()

    with pytest.raises(AntiphonError, match="stopped"):
        run_build(tmp_path, in_second=check_states_and_fail)
    lines = [line.split() for line in antiphon("status", tmp_path).lines]
    assert lines[1] == ["partial", "second", "1.0", "kB", "3", "of", "8,", "going", "well"]
    assert lines[-1][:4] == ["No", "build", "is", "running."]
    run_build(tmp_path)
    assert get_states(tmp_path) == ["done"] * 3


def test_prune_removes_only_unused_stages(tmp_path, antiphon):
    with pytest.raises(AntiphonError):
        run_build(tmp_path, second="abandoned", in_second=raise_error)
    old, new = run_build(tmp_path), run_build(tmp_path, second="z")
    assert get_states(tmp_path) == ["done"] * 3 + ["unused"] * 3
    assert "antiphon prune" in antiphon("status", tmp_path).out
    listed = antiphon("prune", tmp_path, "--dry-run").lines
    assert len(listed) == 3 and all(directory.is_dir() for directory in old)
    assert antiphon("prune", tmp_path).lines == listed
    left = {path.name for path in (tmp_path / "stages").iterdir()}
    assert left == {".lock", "run.json", *(directory.name for directory in new)}


def test_prune_keeps_spare_stages(tmp_path, antiphon):
    directories = run_build(tmp_path)
    with pytest.raises(AntiphonError):
        run_build(tmp_path, first="A", in_first=raise_error)
    assert get_states(tmp_path) == ["partial", "missing", "missing", "unused", "spare", "spare"]
    antiphon("prune", tmp_path)
    assert run_build(tmp_path, first="A", in_second=raise_error)[1:] == directories[1:]


def test_prune_keeps_user_files(tmp_path, antiphon):
    first, second, last = run_build(tmp_path)
    run_build(tmp_path, "x", "y")
    cache = tmp_path / "stages"
    (cache / "link-0123456789ab").symlink_to(last.rename(tmp_path / "moved"))
    user_paths = [first / "notes.txt", second / "output" / "notes.txt", cache / "my.lock"]
    user_paths += [
        cache / name / "output" / "a" for name in ("mine-0123456789ab", "jobs/mine", "mine")
    ]
    for path in user_paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    before = sorted(tmp_path.rglob("*"))
    assert antiphon("prune", tmp_path).code == 0
    assert sorted(tmp_path.rglob("*")) == before


def test_prune_is_rejected_during_build(tmp_path, antiphon):
    old = run_build(tmp_path)
    run_build(tmp_path, "x", "y")
    with lock_directory(tmp_path / "stages"):
        assert "A build is running" in antiphon("status", tmp_path).out
        run = antiphon("prune", tmp_path)
    assert run.code == 1 and "Another run" in run.err and all(path.is_dir() for path in old)


@pytest.mark.parametrize("command", ["status", "prune"])
def test_non_build_directory_is_rejected_unchanged(command, tmp_path, antiphon):
    run = antiphon(command, tmp_path)
    assert run.code == 1 and "--out of a `build`" in run.err and not list(tmp_path.iterdir())
