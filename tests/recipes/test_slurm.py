"""Jobs on a real one-node Slurm, which `make test-slurm` starts."""

import os
import re
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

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

from antiphon.errors import AntiphonError
from antiphon.progress import log
from antiphon.workflow.cache import list_cache_entries, prune_cache
from antiphon.workflow.executors.slurm.jobs import run_slurm_command
from antiphon.workflow.executors.slurm.options import SlurmOptions
from antiphon.workflow.executors.slurm.scheduler import SlurmScheduler
from antiphon.workflow.monitor import read_progress
from antiphon.workflow.stage import ExternalInput, Stage

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("ANTIPHON_LOOPBACK_SLURM" not in os.environ, reason="run `make test-slurm`"),
]

MINIMAL_RESOURCES = {"cpus": 1, "gpus": 0, "memory_gb": 1}
RECIPE = """
[training]
steps = 400
dropout = 0.1

[models]
left_to_right = 1

[back_translation]
keep = 3000

[slurm]
shards = 2
data = { cpus = 1 }
training = { cpus = 1, gpus = 0 }
decoding = { cpus = 1, gpus = 0 }
"""


def list_jobs():
    """Return the id, name and state of every job that Slurm lists."""
    return [
        line.split()
        for line in run_slurm_command("squeue", "--noheader", "--states=all", "-o", "%i %j %T")
    ]


def wait_for_training(output_directory, name):
    """Wait until a model has trained for some steps, and return its job id."""

    def has_stepped():
        progress_records = map(
            read_progress, output_directory.glob(f"stages/train-{name}-*.partial")
        )
        return any(progress and progress[0] > 10 for progress in progress_records)

    wait_until(has_stepped, 900)
    running = (job for job in list_jobs() if job[2] == "RUNNING")
    return next(job_id for job_id, job, _ in running if job.startswith(f"train-{name}-"))


def find_job_process(job):
    for process in psutil.process_iter(["cmdline", "name", "environ"]):
        variables = process.info["environ"] or {}
        is_test_cluster = variables.get("SLURM_CONF") == os.environ["SLURM_CONF"]
        if (
            is_test_cluster
            and variables.get("SLURM_JOB_ID") == job
            and "python" in process.info["name"]
        ):
            return process


def preempt_jobs():
    run_slurm_command(
        "sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true"
    )


def read_stage_log(output_directory, name):
    return next(output_directory.glob(f"stages/train-{name}-*/log.txt")).read_text()


def test_interrupted_slurm_build_equals_local_build(tmp_path):
    write_build_data(tmp_path, mono_lines=4000, test_pairs=600)
    (recipe := tmp_path / "recipe.toml").write_text(RECIPE)
    local, output_directory = tmp_path / "local", tmp_path / "cluster"
    assert wait_for_build(start_build(tmp_path, local, recipe, "--threads", 1)).returncode == 0

    # Jobs survive Ctrl-C and block other commands. The same command attaches to them.
    first = start_build(tmp_path, output_directory, recipe, "--slurm")
    suspended = find_job_process(job := wait_for_training(output_directory, "T2S-1"))
    suspended.suspend()
    os.killpg(first.pid, signal.SIGINT)
    assert wait_for_build(first).returncode == 130 and re.search(
        rf"scancel.* {job}\b", first.read_log()
    )
    (entry,) = [
        entry
        for entry in list_cache_entries(output_directory / "stages")
        if entry.name == "train T2S-1"
    ]
    assert entry.state == "running" and f"job {job}" in entry.note
    with pytest.raises(AntiphonError, match="Slurm jobs are using"):
        prune_cache(output_directory / "stages")
    assert (
        "attach to them"
        in wait_for_build(
            start_build(tmp_path, output_directory, recipe, "--threads", 1)
        ).read_log()
    )
    second = start_build(tmp_path, output_directory, recipe, "--slurm")
    wait_until(lambda: f"train T2S-1: attached to job {job}" in second.read_log(), 900)

    # One job is killed, one is warned of its time limit, and one is preempted.
    suspended.kill()
    run_slurm_command("scancel", "--signal=USR2", wait_for_training(output_directory, "L2R-1"))
    wait_for_training(output_directory, "R2L-1")
    preempt_jobs()

    assert wait_for_build(second).returncode == 0, second.read_log()
    assert read_published_files(output_directory) == read_published_files(local)
    assert {path.name for path in local.glob("stages/*-*")} == {
        path.name for path in output_directory.glob("stages/*-*")
    }
    assert all(
        "Resuming at step" in read_stage_log(output_directory, name) for name in ("L2R-1", "R2L-1")
    )
    submissions = Counter(
        re.findall(r"(.*): submitted as job", first.read_log() + second.read_log())
    )
    assert [name for name in submissions if submissions[name] > 1] == ["train T2S-1"]
    assert {"back-translate, shard 2 of 2", "propose test, shard 2 of 2"} <= submissions.keys()
    assert any(name.startswith("read, clean train-1, measure") for name in submissions)
    assert not [name for name in submissions if "tune" in name] and not find_temporary_files(
        output_directory
    )


def create_stage(name, function, arguments):
    return Stage(name, function, arguments, cache_id=name)


def run_stage(cache, stage, **resources):
    options = SlurmOptions(
        data=MINIMAL_RESOURCES | resources,
        training=MINIMAL_RESOURCES,
        decoding=MINIMAL_RESOURCES,
    )
    scheduler = SlurmScheduler(cache, None, [stage], options)
    scheduler.run()
    return scheduler.results[stage].directory


def test_invalid_resources_are_rejected_before_submission(tmp_path):
    with pytest.raises(AntiphonError, match=r"gpu:1.*slurm\.data.*Invalid generic resource"):
        run_stage(tmp_path, create_stage("idle", print, {}), gpus=1)


def test_recipe_overrides_sbatch_variables(tmp_path, monkeypatch):
    def write_settings(context):
        settings = run_slurm_command("scontrol", "show", "job", os.environ["SLURM_JOB_ID"])
        (context.output_directory / "settings").write_text(" ".join(settings))

    variables = {"PARTITION": "urgent", "TIMELIMIT": "7", "JOB_NAME": "other", "ACCOUNT": "site"}
    for name, value in (
        variables | {"MEM_PER_CPU": "9", "GRES": "gpu:1", "EXPORT": "NONE"}
    ).items():
        monkeypatch.setenv(f"SBATCH_{name}", value)
    stage = create_stage("settings", write_settings, {})
    directory = run_stage(tmp_path, stage, sbatch={"partition": "main"})
    expected = {"Partition=main", "TimeLimit=04:00:00", "MinMemoryNode=1G", "Account=site"}
    assert expected <= set((directory / "settings").read_text().split())


def test_stage_error_reaches_scheduler(tmp_path):
    def raise_error(context):
        raise AntiphonError("Line 3 is wrong.")

    with pytest.raises(AntiphonError, match=r"Job \d+ \(`failing`\): Line 3 is wrong"):
        run_stage(tmp_path / "with space", create_stage("failing", raise_error, {}))


def test_shared_job_logs_are_shown_once(tmp_path, capsys):
    def log_warning(context, name, after):
        log.warning("Skipped 3 pairs.")

    stage = None
    for name in "abc":
        stage = create_stage(name, log_warning, {"name": name, "after": stage})
    run_stage(tmp_path, stage)
    assert re.findall(r"(\w): Skipped 3", capsys.readouterr().err) == ["a", "b", "c"]


def test_input_changed_while_queued_is_rejected(tmp_path):
    (path := tmp_path / "corpus").write_text("before")
    corpus = ExternalInput(path, [path])
    assert corpus.identity
    path.write_text("after")
    with pytest.raises(AntiphonError, match="corpus has changed"):
        run_stage(
            tmp_path / "cache", create_stage("read", lambda context, path: None, {"path": corpus})
        )


def test_cancelled_job_is_not_resubmitted(tmp_path):
    def cancel_job(context):
        subprocess.run(["scancel", os.environ["SLURM_JOB_ID"]])
        time.sleep(60)

    with pytest.raises(AntiphonError, match="was cancelled"):
        run_stage(tmp_path, create_stage("cancelled", cancel_job, {}))


def test_repeated_job_failure_stops_build(tmp_path):
    with pytest.raises(AntiphonError, match="after 3 attempts"):
        run_stage(tmp_path, create_stage("crashing", lambda context: os._exit(9), {}))


def test_preempted_job_requeues_during_grace_time(tmp_path):
    def wait_once(context):
        if not (tmp_path / "first").exists():
            (tmp_path / "first").write_text(os.environ["SLURM_JOB_ID"])
            time.sleep(600)
        (context.output_directory / "second").write_text(os.environ["SLURM_JOB_ID"])

    run_slurm_command("scontrol", "update", "PartitionName=main", "GraceTime=60")
    try:
        with ThreadPoolExecutor() as executor:
            executor.submit(lambda: (wait_until((tmp_path / "first").exists, 120), preempt_jobs()))
            directory = run_stage(tmp_path / "cache", create_stage("preempted", wait_once, {}))
    finally:
        run_slurm_command("scontrol", "update", "PartitionName=main", "GraceTime=0")
    assert (directory / "second").read_text() == (tmp_path / "first").read_text()


def test_time_limit_requeues_only_after_progress(tmp_path):
    def save_once(context):
        if not (saved := context.scratch_directory / "saved").exists():
            saved.touch()
        with (tmp_path / "attempts").open("a") as attempts:
            print(os.environ["SLURM_JOB_ID"], file=attempts)
        time.sleep(600)

    with pytest.raises(AntiphonError, match=r"increase slurm\.data\.minutes"):
        run_stage(tmp_path / "cache", create_stage("endless", save_once, {}), minutes=3)
    first, second = (tmp_path / "attempts").read_text().split()
    assert first == second
