"""Builds of release 0.1.0 are found under their old cache keys.

The pinned digests were computed by that release. If one changes, users' stored builds lose that
stage and every stage after it; `antiphon.recipes.migration` must compensate for the change.
"""

from functools import partial

import pytest
from fixtures import LANGUAGES, SETTINGS, generate_toy_pairs, write_toy_corpus

import antiphon
from antiphon.files import write_lines
from antiphon.recipes.dag.build import BuildGraph
from antiphon.recipes.dag.training import TrainingStages
from antiphon.recipes.loader import read_recipe
from antiphon.recipes.migration import compute_legacy_key
from antiphon.recipes.stages import training as training_stages
from antiphon.recipes.time_budget import TimeBudget
from antiphon.workflow.stage import compute_request_digests

REQUEST_DIGESTS = {
    "read": "a05d184067c6",
    "clean train-1": "b723dd308c98",
    "measure": "61920239b778",
    "size": "00fe8f40b627",
    "codecs": "eaafd87c5a5a",
    "encode train-1": "1ef49282e6a6",
    "probe": "ee55997fd705",
    "encode dev": "f8ecee3086ba",
    "plan": "814e5693266c",
    "select": "a49cea214305",
    "train T2S-1": "b02b75855cf9",
    "back-translate": "b6670b2a022f",
    "encode synthetic": "4cf1673e4315",
    "train L2R-1": "d0fd18c51222",
    "train L2R-2": "883b2a775f0a",
    "train R2L-1": "86785134d6aa",
    "train baseline": "088c916b2769",
    "translate baseline": "1d7193b30110",
    "ngram": "a810baaa62f6",
    "lexical": "3da54b25092b",
    "propose dev": "3d92e4aa7a7b",
    "propose test": "3d92e4aa7a7b",
    "tune system": "05472dbbaa39",
    "assemble": "cebfc3dc852e",
    "rerank system": "208cfe6e3f22",
    "finish": "36f8b151383d",
    "translate L2R-1": "b046e323e0b9",
    "translate L2R-2": "8aa158493592",
    "translate R2L-1": "92c5e4ac5e6e",
    "translate with all L2R": "de6be405a5f8",
    "tune step 1": "fbcdb32f7548",
    "rerank step 1": "15cb7a89c2ca",
    "tune step 2": "588474ac868d",
    "rerank step 2": "9ff5550079be",
    "tune step 3": "0ffcb11348d8",
    "rerank step 3": "575fd3e20f60",
    "oracle": "d5b39ca445fe",
    "count": "e32fbfa10e3e",
}


@pytest.fixture
def create_graph(tmp_path):
    corpus = write_toy_corpus(tmp_path / "train", 300)
    write_lines(tmp_path / "mono", (target for _, target in generate_toy_pairs(50, seed=1)))

    def create_with_settings(settings, budget=None):
        recipe, held_out = read_recipe("default", settings), {"dev": None, "test": None}
        training = TrainingStages(recipe, LANGUAGES, [corpus], held_out, "utf-8", budget, 1)
        return BuildGraph(training, tmp_path / "mono", budget)

    return create_with_settings


def compute_legacy_digests(graph):
    digests = compute_request_digests(graph.targets, compute_legacy_key)
    return {stage.name: digest for stage, digest in digests.items()}


@pytest.mark.parametrize("settings", [[], ["slurm={training.gpus=8, shards=3}"]])
def test_legacy_keys_match_release(create_graph, settings):
    features = "reranking.features={lexical=0, coverage='unset', spliced='unset'}"
    graph = create_graph([features, *settings], TimeBudget(600, 0))
    assert compute_legacy_digests(graph) == REQUEST_DIGESTS


@pytest.mark.parametrize(
    ("setting", "stage_name", "expected"),
    [
        ("student.wanted=true", "train student", "28e1fe992afe"),
        ("student={wanted=true, enriched=false}", "train student", "2115e6bb4aab"),
        ("experiments.presets=['mini']", "train mini", "ea2667c759d2"),
        ("training.pass_tokens=100", "train L2R-1", "855c596f9815"),
        ("search.screening=false", "assemble", "b1ddb0d43f12"),
        ("data.weights=[1]", "train L2R-1", "6bad0557b977"),
    ],
)
def test_legacy_keys_of_optional_stages_match_release(create_graph, setting, stage_name, expected):
    graph = create_graph([setting], TimeBudget(600, 0))
    assert compute_legacy_digests(graph)[stage_name] == expected


@pytest.mark.parametrize("budget", [None, "10m"])
def test_legacy_build_resumes_and_is_reused(budget, tmp_path, monkeypatch):
    settings = [
        *SETTINGS,
        "training.steps=5",
        "text.kind=words",
        "data.clean=false",
        "search.beam=2",
    ]
    settings += ["models={left_to_right=1, right_to_left=0, target_to_source=0}"]
    corpus, cache = write_toy_corpus(tmp_path / "train", 100), tmp_path / "run" / "stages"
    build = partial(
        antiphon.build,
        source="xx",
        target="yy",
        train=corpus,
        out=cache.parent,
        settings=settings,
        budget=budget,
        threads=1,
    )
    train_model, scratch_files = training_stages.train_model, []

    def interrupt_training(context, **_):
        (context.scratch_directory / "marker").touch()
        raise KeyboardInterrupt

    def resume_training(context, **arguments):
        scratch_files.extend(path.name for path in context.scratch_directory.iterdir())
        train_model(context, **arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("antiphon.workflow.scheduler.compute_key", compute_legacy_key)
        patch.setattr(training_stages, "train_model", interrupt_training)
        build()
    legacy_directories = {path.with_suffix("") for path in cache.glob("*-*")}
    monkeypatch.setattr(training_stages, "train_model", resume_training)
    assert build()["steps"] == build()["steps"]
    assert scratch_files == ["marker"]
    assert {*cache.glob("train-*"), *cache.glob("plan-*")} < legacy_directories
    assert all(path.is_dir() for path in legacy_directories)
