"""The resources that a build requests, tested without Slurm."""

import sys

import pytest
from fixtures import LANGUAGES, write_toy_corpus

from antiphon.recipes import resources
from antiphon.recipes.dag.build import BuildGraph
from antiphon.recipes.dag.training import TrainingStages
from antiphon.recipes.loader import read_recipe
from antiphon.recipes.time_budget import TimeBudget
from antiphon.workflow.stage import topological_sort


def test_planning_runs_on_training_hardware(tmp_path):
    recipe = read_recipe("default", ["student.wanted=true", 'experiments.presets=["mini"]'])
    corpora, held_out = [write_toy_corpus(tmp_path / "train", 10)], {"dev": None, "test": None}
    training = TrainingStages(
        recipe, LANGUAGES, corpora, held_out, "utf-8", TimeBudget(600, None), 1
    )
    kinds = {}
    for stage in topological_sort(BuildGraph(training, tmp_path / "mono").targets):
        kinds.setdefault(stage.resources.job_kind, set()).add(stage.name.split()[0])
    assert kinds["training"] == {"size", "probe", "plan", "train"}
    assert kinds["decoding"] == {"back-translate", "finish", "propose", "teach", "translate"}
    assert kinds[None] == {"tune", "rerank", "oracle", "assemble"}


def test_sharded_stages_count_their_blocks(tmp_path):
    corpus = write_toy_corpus(tmp_path / "corpus", 2001)
    sharded = (resources.BACKTRANSLATION, resources.DISTILLATION, resources.NBEST_GENERATION)
    counts = [kind.count_blocks({"text_path": corpus, "corpus": corpus}) for kind in sharded]
    assert counts == [2, 2, 5]


def test_job_kind_flags_take_precedence_without_duplicate_resources():
    overrides = "slurm.training={cpus=8, sbatch={partition='gpu', mem-per-cpu='2G', gpus='a100:2'}}"
    options = read_recipe("default", ["slurm.sbatch={partition='cpu', nice=1}", overrides]).slurm
    shared = {"time": 240, "requeue": True, "nice": 1}
    assert options.get_sbatch_flags("training") == shared | {
        "cpus-per-task": 8,
        "partition": "gpu",
        "mem-per-cpu": "2G",
        "gpus": "a100:2",
    }
    assert options.get_sbatch_flags("data")["nice"] is not True
    plain = shared | {"cpus-per-task": 4, "partition": "cpu", "mem": "16G"}
    assert (options.get_sbatch_flags("data"), options.get_sbatch_flags("decoding")) == (
        plain,
        plain | {"gres": "gpu:1"},
    )


@pytest.mark.parametrize(
    ("flags", "hidden", "message"),
    [
        ([], "submitit", "'antiphon[slurm]'"),
        ([], None, "requires sbatch"),
        (["--threads", 2], None, "slurm.training.cpus"),
    ],
)
def test_missing_slurm_requirement_is_named(
    flags, hidden, message, tmp_path, antiphon, monkeypatch
):
    monkeypatch.setenv("PATH", str(tmp_path))
    if hidden:
        monkeypatch.setitem(sys.modules, hidden, None)
    corpus = ["--from", "xx", "--to", "yy", "--train", write_toy_corpus(tmp_path / "train", 10)]
    run = antiphon("build", *corpus, "--slurm", *flags, "--out", tmp_path / "out")
    assert run.code == 1 and message in run.err and not (tmp_path / "out").exists()
