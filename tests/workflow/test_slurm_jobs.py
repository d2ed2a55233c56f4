"""Slurm commands against shell scripts that record their arguments and environment."""

import os
import shlex
import time
from types import SimpleNamespace

import pytest

from antiphon.errors import AntiphonError
from antiphon.workflow.executors.slurm.jobs import (
    JobManifest,
    SlurmJob,
    check_no_jobs,
    find_active_jobs,
    format_cancel_command,
    run_slurm_command,
)
from antiphon.workflow.executors.slurm.options import SlurmOptions
from antiphon.workflow.executors.slurm.scheduler import SlurmScheduler
from antiphon.workflow.executors.slurm.submission import check_cluster, submit_job
from antiphon.workflow.sharding import UNSHARDED
from antiphon.workflow.stage import Stage

# As in Slurm, arguments override variables, which override the script.
SBATCH = """
env | grep -E '^(SBATCH_|SLURM_CLUSTERS)' > "$STATE/variables"
[ "$1" = --test-only ] && { echo "$@" > "$STATE/checked"; exit; }
sed -n 's/^#SBATCH //p' "$1" > "$STATE/flags"
cluster=${SLURM_CLUSTERS:-${SBATCH_CLUSTERS:-$(sed -n 's/^--clusters*=//p' "$STATE/flags")}}
name=${SBATCH_JOB_NAME:-$(sed -n 's/^--job-name=//p' "$STATE/flags")}
echo "$name|7|RUNNING|None" >> "$STATE/${cluster:-local}.queue"
echo "Submitted batch job 7${cluster:+ on cluster $cluster}"
"""
SQUEUE = """
cluster=$SLURM_CLUSTERS
for flag; do case $flag in --clusters=*) cluster=${flag#*=};; esac; done
echo "CLUSTER: $cluster"
cat "$STATE/${cluster:-local}.queue" 2>/dev/null || true
"""


@pytest.fixture
def state_directory(tmp_path, monkeypatch):
    (directory := tmp_path / "slurm").mkdir()
    for name, script in {"sbatch": SBATCH, "squeue": SQUEUE, "srun": ""}.items():
        (directory / name).write_text(f"#!/bin/sh\n{script}")
        (directory / name).chmod(0o755)
    for name in list(os.environ):
        if name.startswith(("SBATCH_", "SLURM_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(directory), prepend=os.pathsep)
    monkeypatch.setenv("STATE", str(directory))
    return directory


def test_squeue_filter_variables_are_removed(monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "debug")
    monkeypatch.setenv("SLURM_CONF", "slurm.conf")
    assert run_slurm_command("sh", "-c", 'echo "$SQUEUE_PARTITION|$SLURM_CONF"') == ["|slurm.conf"]


@pytest.mark.parametrize(
    ("variables", "settings", "expected_cluster"),
    [
        ({}, {}, "local"),
        ({}, {"sbatch": {"clusters": "north"}}, "north"),
        ({}, {"sbatch": {"clusters": "south"}, "data": {"sbatch": {"cluster": "north"}}}, "north"),
        ({"SBATCH_CLUSTERS": "north"}, {}, "north"),
        ({"SLURM_CLUSTERS": "north", "SBATCH_CLUSTERS": "south"}, {}, "north"),
        ({"SLURM_CLUSTERS": "south"}, {"sbatch": {"clusters": "north"}}, "north"),
        ({"SLURM_CLUSTERS": "south"}, {"sbatch": {"clusters": False}}, "local"),
        ({"SBATCH_JOB_NAME": "other"}, {}, "local"),
    ],
)
def test_job_is_submitted_once_and_queried_on_its_cluster(
    variables, settings, expected_cluster, state_directory, tmp_path, monkeypatch
):
    poll_count = 0

    def interrupt_third_poll(seconds):
        nonlocal poll_count
        if (poll_count := poll_count + 1) == 3:
            raise KeyboardInterrupt

    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    scheduler_time = "antiphon.workflow.executors.slurm.scheduler.time"
    monkeypatch.setattr(
        scheduler_time, SimpleNamespace(monotonic=time.monotonic, sleep=interrupt_third_poll)
    )
    cache, stage = tmp_path / "cache", Stage("idle", print, {}, cache_id="idle")
    with pytest.raises(KeyboardInterrupt):
        SlurmScheduler(cache, None, [stage], SlurmOptions(**settings)).run()
    (queue,) = state_directory.glob("*.queue")
    assert (queue.stem, len(queue.read_text().splitlines())) == (expected_cluster, 1)

    # A later command has neither the recipe nor the same environment.
    monkeypatch.setenv("SLURM_CLUSTERS", "west")
    assert list(find_active_jobs(cache).values()) == [SlurmJob("7", "RUNNING", "None")]
    flag = "" if expected_cluster == "local" else f"--clusters={expected_cluster} "
    with pytest.raises(AntiphonError, match=f"run: scancel {flag}7$"):
        check_no_jobs(cache, "wait")


def test_cancel_command_names_no_id_on_several_clusters(tmp_path):
    jobs = {
        JobManifest(tmp_path / f"job{index}", "data", (), UNSHARDED, False, clusters): SlurmJob(
            str(index), "RUNNING"
        )
        for index, clusters in enumerate([None, "north", "north,south", "north", "all"])
    }
    assert sorted(format_cancel_command(jobs).split("; ")) == [
        "scancel --clusters=all --name=job4",
        "scancel --clusters=north 1 3",
        "scancel --clusters=north,south --name=job2",
        "scancel 0",
    ]


def test_check_and_submission_see_only_variables_that_the_recipe_leaves_open(
    state_directory, tmp_path, monkeypatch
):
    hidden_names = (
        "PARTITION QOS BURST_BUFFER TIMELIMIT MEM_PER_CPU MEM_PER_NODE GRES GPUS_PER_NODE "
        "CPUS_PER_GPU NO_REQUEUE SIGNAL OUTPUT WAIT ARRAY_INX EXPORT CLUSTERS"
    )
    for name in [*hidden_names.split(), "ACCOUNT", "MEM_BIND"]:
        monkeypatch.setenv(f"SBATCH_{name}", "site")
    environment = dict(os.environ)
    options = SlurmOptions(sbatch={"partition": "gpu", "qos": False, "bb": "capacity=1G"})
    expected_variables = {"SBATCH_ACCOUNT=site", "SBATCH_MEM_BIND=site"}

    check_cluster(tmp_path, options)
    assert set((state_directory / "variables").read_text().split()) == expected_variables
    submit_job(print, tmp_path / "job", options, "decoding")
    assert set((state_directory / "variables").read_text().split()) == expected_variables
    checked_flags = set((state_directory / "checked").read_text().split()[1:-1])
    assert {"--partition=gpu", "--clusters=site"} <= checked_flags
    assert checked_flags <= set(shlex.split((state_directory / "flags").read_text()))
    assert dict(os.environ) == environment
