"""The time estimate of a build, with a fixed step time in place of the measured one."""

import logging
import re
from contextlib import nullcontext

import pytest
from fixtures import LANGUAGES, SETTINGS, write_toy_corpus

import antiphon
from antiphon.files import write_json
from antiphon.recipes.stages import training

BUDGET = 6000


@pytest.fixture
def estimate_seconds(tmp_path, monkeypatch, caplog):
    """Run a build up to the end of a stubbed training, and return its total and training time."""
    corpus = write_toy_corpus(tmp_path / "train", 300)
    caplog.set_level(logging.INFO, "antiphon")

    def run_build(*settings, step_seconds=10, dry_run=False):
        def write_step_time(context, **_):
            write_json(context.output_directory / "seconds.json", step_seconds)

        def write_invalid_model(context, seed, **_):
            write_json(context.output_directory / "model", seed)

        monkeypatch.setattr(training, "measure_step_time", write_step_time)
        monkeypatch.setattr(training, "train_model", write_invalid_model)
        settings = [*SETTINGS, "training.steps=100000", "data.clean=false", *settings]
        options = dict(zip(("source", "target"), LANGUAGES, strict=True))
        options |= {"train": corpus, "out": tmp_path / "out", "budget": BUDGET, "threads": 1}
        caplog.clear()
        expected_error = pytest.raises(antiphon.AntiphonError, match=r"output/model.*model\.json")
        with nullcontext() if dry_run else expected_error:
            antiphon.build(**options, settings=[*settings, "text.kind=words"], dry_run=dry_run)
        times = re.findall(r"([\d.]+) (s|min|h) (?:remaining|to train)", caplog.text)
        return [float(value) * {"s": 1, "min": 60, "h": 3600}[unit] for value, unit in times]

    return run_build


@pytest.mark.parametrize("dry_run", [False, True])
def test_added_models_are_estimated_with_cached_plan(estimate_seconds, caplog, dry_run):
    total, four = estimate_seconds()
    assert total == pytest.approx(BUDGET, rel=0.02) and "train 4 of 4 models" in caplog.text
    _, two = estimate_seconds("models.left_to_right=4", dry_run=True)
    assert two == pytest.approx(four / 2, rel=0.02) and "exceed" not in caplog.text
    _, eight = estimate_seconds("models.left_to_right=10", dry_run=dry_run)
    assert eight == pytest.approx(four * 2, rel=0.02)
    assert "exceed the budget of 100 min, because every model uses" in caplog.text


def test_warns_when_fixed_costs_exceed_budget(estimate_seconds, caplog):
    assert estimate_seconds(step_seconds=300)[0] > BUDGET
    assert "before and after training use most of it" in caplog.text
