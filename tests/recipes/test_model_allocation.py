import pytest
from fixtures import LANGUAGES, SETTINGS, write_toy_corpus

import antiphon
from antiphon.recipes.dag.build import BuildGraph
from antiphon.recipes.dag.training import TrainingStages
from antiphon.recipes.loader import read_recipe
from antiphon.recipes.model_allocation import get_single_model_recipe
from antiphon.recipes.time_budget import TimeBudget
from antiphon.training import planning

ENSEMBLE = ["train L2R-1", "train L2R-2", "train R2L-1", "train T2S-1"]
SLOW_MACHINE, FAST_MACHINE = 1e5, 1e13


@pytest.fixture
def run_build(tmp_path, monkeypatch):
    corpus = write_toy_corpus(tmp_path / "train", 400)

    def run_build(speed, budget="30s", threads=1, **options):
        monkeypatch.setattr(planning, "measure_multiplications_per_second", lambda _: speed)
        source, target = LANGUAGES
        output_directory = tmp_path / "run"
        report = antiphon.build(
            source=source,
            target=target,
            train=corpus,
            out=output_directory,
            budget=budget,
            threads=threads,
            **options,
        )
        names = sorted(stage["name"] for stage in report["stages"])
        return [name for name in names if name.startswith("train ")]

    return run_build


def test_short_budget_trains_one_model_and_long_budget_trains_ensembles(run_build):
    assert run_build(SLOW_MACHINE, dry_run=True) == ["train L2R-1"]
    assert run_build(FAST_MACHINE, dry_run=True) == ENSEMBLE
    assert run_build(SLOW_MACHINE, budget=None, dry_run=True) == ENSEMBLE


def test_rerun_keeps_the_first_choice(run_build):
    assert run_build(SLOW_MACHINE, "1s", settings=SETTINGS) == ["train L2R-1"]
    assert run_build(FAST_MACHINE, "1s", settings=SETTINGS, dry_run=True) == ["train L2R-1"]


@pytest.mark.slow
def test_one_model_trains_on_all_workers(run_build, tmp_path):
    assert run_build(SLOW_MACHINE, "1s", threads=2, settings=SETTINGS) == ["train L2R-1"]
    (log_path,) = tmp_path.glob("run/stages/train-*/log.txt")
    assert "2 processes share each batch" in log_path.read_text()


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("nict2", []),
        ("umd", []),
        ("default", ["models.left_to_right=2"]),
        ("default", ["models.target_to_source=0"]),
        ("default", ["models.auto=false"]),
        ("default", ["training.steps=100"]),
        ("default", ["experiments.ensemble_sizes=[1, 2]"]),
        ("default", ["reranking.generators=['R2L']"]),
    ],
)
def test_requested_models_are_kept(recipe, settings):
    assert get_single_model_recipe(read_recipe(recipe, settings)) is None


def test_recipe_file_disables_the_choice_only_with_a_count(tmp_path):
    (path := tmp_path / "recipe.toml").write_text("[models]\nseed = 7\n")
    assert get_single_model_recipe(read_recipe(path)).models.seed == 7
    path.write_text("[models]\nleft_to_right = 3\n")
    assert get_single_model_recipe(read_recipe(path)) is None


@pytest.mark.parametrize(
    ("concurrency", "expected_parents"),
    [(1, ["train R2L-1", "train T2S-1"]), (2, ["train R2L-1", "train T2S-1"]), (4, [])],
)
def test_models_start_from_others_only_if_no_worker_waits(tmp_path, concurrency, expected_parents):
    recipe, corpus = read_recipe(), write_toy_corpus(tmp_path / "train", 10)
    budget = TimeBudget.from_recipe(recipe, False, concurrency, 600, None)
    held_out = {"dev": None, "test": None}
    training = TrainingStages(recipe, LANGUAGES, [corpus], held_out, "utf-8", budget, concurrency)
    parents = [
        stage.name
        for model in BuildGraph(training, None).model_stages
        for stage in model.dependencies
        if stage.cache_id == "train"
    ]
    assert parents == expected_parents
