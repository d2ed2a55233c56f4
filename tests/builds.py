"""Builds of the toy language pair in subprocesses, for tests that inject failures."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
from fixtures import SET_FLAGS, generate_toy_pairs, write_toy_corpus
from waiting import wait_until

from antiphon.files import write_lines


def write_build_data(directory, mono_lines=300, test_pairs=40):
    write_toy_corpus(directory / "train", 1000)
    write_toy_corpus(directory / "test", test_pairs, seed=1)
    write_lines(
        directory / "mono", (target for _, target in generate_toy_pairs(mono_lines, seed=2))
    )


def start_build(data_directory, output_directory, *flags, environment=None):
    """Start a build in its own process group. `read_log()` returns its stdout and stderr."""
    corpora = [
        part for name in ("train", "test", "mono") for part in (f"--{name}", data_directory / name)
    ]
    arguments = [
        "--from",
        "xx",
        "--to",
        "yy",
        *corpora,
        "--out",
        output_directory,
        *SET_FLAGS,
        *flags,
    ]
    log_path = data_directory / f"log-{time.monotonic_ns()}.txt"
    with log_path.open("w") as stream:
        build = subprocess.Popen(
            [sys.executable, "-m", "antiphon", "build", *map(str, arguments)],
            stdout=stream,
            stderr=stream,
            env=os.environ | (environment or {}),
            start_new_session=True,
        )
    build.read_log = log_path.read_text
    return build


def wait_for_build(build):
    """Wait for a build, and for every process that it started."""
    try:
        build.wait(timeout=1800)
        wait_until(lambda: not find_surviving_processes(build), timeout_seconds=30)
    finally:
        for process in find_surviving_processes(build):
            process.kill()
    assert "Traceback" not in build.read_log(), build.read_log()
    return build


def find_surviving_processes(build):
    processes = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == build.pid and process.status() != psutil.STATUS_ZOMBIE:
                processes.append(process)
    return processes


def read_published_files(output_directory):
    """Return the bytes of the system's files and of every translation, by relative path."""
    paths = [
        *(output_directory / "system").rglob("*"),
        *(output_directory / "translations").iterdir(),
    ]
    return {
        path.relative_to(output_directory): path.read_bytes() for path in paths if path.is_file()
    }


def find_temporary_files(output_directory):
    patterns = (".aside-*", "*.partial", "?*.lock", "scratch")
    return [path for pattern in patterns for path in output_directory.rglob(pattern)]
