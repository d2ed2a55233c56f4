"""A build on two workers, interrupted at seeded writes and resumed by the same command."""

import json
import os
import random
import signal
import subprocess
from collections import Counter
from pathlib import Path

import psutil
import pytest
from builds import (
    find_temporary_files,
    read_published_files,
    start_build,
    wait_for_build,
    write_build_data,
)
from waiting import wait_until

pytestmark = pytest.mark.slow

FLAGS = ["--threads", 2, "--set", "training={steps=150, dropout=0.1}"]
FLAGS += ["--set", "models.left_to_right=1"]


def run_with_failures(data_directory, output_directory, **config):
    paths = [
        Path(__file__).with_name("fault_injection"),
        *filter(None, [os.environ.get("PYTHONPATH")]),
    ]
    environment = {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "FAILURE_CONFIG": json.dumps({"out": output_directory, **config}, default=str),
    }
    return wait_for_build(
        start_build(data_directory, output_directory, *FLAGS, environment=environment)
    )


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    write_build_data(directory := tmp_path_factory.mktemp("data"))
    return directory


@pytest.fixture(scope="module")
def write_counts(data_directory):
    """The number of writes to each location in an uninterrupted build."""
    build = run_with_failures(
        data_directory, data_directory / "uninterrupted", write_log=data_directory / "write-log"
    )
    assert build.returncode == 0, build.read_log()
    return Counter((data_directory / "write-log").read_text().split())


def get_stage_kind(location):
    return location.split("-")[0]


def sample_failure_points(write_counts, point_count, seed, kinds=None):
    """Sample (location, write count) pairs: one per kind of stage, and the rest anywhere."""
    rng = random.Random(seed)
    kinds = kinds or sorted(set(map(get_stage_kind, write_counts)))
    locations = [
        rng.choice(sorted(item for item in write_counts if get_stage_kind(item) == k))
        for k in kinds
    ]
    weights = [4 if get_stage_kind(location) == "train" else 1 for location in sorted(write_counts)]
    locations += rng.choices(sorted(write_counts), weights, k=point_count - len(locations))
    return [(location, rng.randint(1, write_counts[location])) for location in locations]


def interrupt_builds(data_directory, output_directory, failure, failure_points):
    """Yield each interrupted build, then check that a final run equals the uninterrupted one."""
    marker, failure_points = data_directory / "marker", sorted(failure_points, reverse=True)
    while failure_points:
        armed = dict(failure_points)  # the earliest of each location
        build = run_with_failures(
            data_directory, output_directory, failure=failure, failure_points=armed, marker=marker
        )
        assert marker.is_symlink(), build.read_log()
        location = str(marker.readlink())
        marker.unlink()
        failure_points.remove((location, armed[location]))
        yield build
        # A stage may finish despite a full disk, and then cannot be interrupted again.
        failure_points = [
            item for item in failure_points if not (output_directory / "stages" / item[0]).is_dir()
        ]
    build = wait_for_build(start_build(data_directory, output_directory, *FLAGS))
    assert build.returncode == 0, build.read_log()
    assert read_published_files(output_directory) == read_published_files(
        data_directory / "uninterrupted"
    )
    assert not find_temporary_files(output_directory)


def test_resumes_after_fifty_kills(data_directory, write_counts, tmp_path):
    failure_points = sample_failure_points(write_counts, 50, seed=1)
    builds = list(interrupt_builds(data_directory, tmp_path / "out", "kill", failure_points))
    assert [build.returncode for build in builds] == [-signal.SIGKILL] * 50
    assert sum("Resuming at step" in build.read_log() for build in builds) >= 3


def test_resumes_after_ctrl_c(data_directory, write_counts, tmp_path):
    starting = start_build(data_directory, tmp_path / "out", *FLAGS)
    wait_until(lambda: len(psutil.Process(starting.pid).children()) > 2, 900)
    os.killpg(starting.pid, signal.SIGINT)
    assert wait_for_build(starting).returncode == 130
    failure_points = sample_failure_points(
        write_counts, 5, seed=2, kinds=["clean", "train", "propose", "publishing"]
    )
    builds = list(interrupt_builds(data_directory, tmp_path / "out", "interrupt", failure_points))
    assert [build.returncode for build in builds] == [130] * 5


def test_resumes_after_worker_kill(data_directory, write_counts, tmp_path):
    failure_points = sample_failure_points(
        write_counts, 4, seed=3, kinds=["codecs", "train", "back", "assemble"]
    )
    builds = list(interrupt_builds(data_directory, tmp_path / "out", "kill worker", failure_points))
    assert [
        (item.returncode, "A worker process was killed" in item.read_log()) for item in builds
    ] == [(1, True)] * 4


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def test_resumes_after_full_disk(data_directory, write_counts, small_disk):
    kinds = ["read", "codecs", "encode", "train", "ngram", "assemble", "publishing"]
    failure_points = sample_failure_points(write_counts, 8, seed=4, kinds=kinds)
    # The final writes only rename what is already on the disk.
    failure_points = [
        (location, min(write_count, write_counts[location] // 2))
        for location, write_count in failure_points
    ]
    for build in interrupt_builds(data_directory, small_disk / "out", "fill", failure_points):
        error = build.read_log().splitlines()[-1]
        assert build.returncode == 1 and error.startswith("Error: "), build.read_log()
        assert "No space left" in error and str(small_disk) in error
        (small_disk / "filler").unlink()


def test_concurrent_build_is_rejected(data_directory, write_counts, tmp_path):
    builds = [start_build(data_directory, tmp_path / "out", *FLAGS) for _ in range(2)]
    winner, loser = sorted(map(wait_for_build, builds), key=lambda build: build.returncode)
    assert (winner.returncode, loser.returncode) == (0, 1) and "Another run" in loser.read_log()
    assert read_published_files(tmp_path / "out") == read_published_files(
        data_directory / "uninterrupted"
    )
