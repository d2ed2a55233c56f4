"""COMET and MetricX against their authors' code, with random weights.

Set ANTIPHON_REFERENCE_PYTHON to an interpreter that can run `tests/reference_metrics.py`.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
from scorer_checkpoints import HYPOTHESES, REFERENCES, SOURCES

from antiphon.runtime.config import Runtime
from antiphon.scorers.neural.loading import load_neural_scorer

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    if not (python := os.environ.get("ANTIPHON_REFERENCE_PYTHON")):
        pytest.skip("ANTIPHON_REFERENCE_PYTHON is not set")
    directory = tmp_path_factory.mktemp("reference")
    script = Path(__file__).parents[1] / "reference_metrics.py"
    subprocess.run([python, script, directory], check=True)
    return directory


@pytest.mark.parametrize("name", ["comet", "comet_qe", "cometkiwi", "unite", "metricx"])
def test_scores_equal_those_of_the_reference_code(antiphon, checkpoints, tmp_path, name):
    result = antiphon("import", checkpoints / name, "--out", tmp_path / name)
    assert result.code == 0, result.err
    scorer = load_neural_scorer(tmp_path / name, Runtime(precision="float32"), "--metric")
    for mode, expected in json.loads((checkpoints / name / "expected.json").read_text()).items():
        references = REFERENCES if mode == "references" else None
        assert len(set(expected)) > 2
        scores = scorer.compute_scores(SOURCES, HYPOTHESES, references)
        assert scores == pytest.approx(expected, abs=1e-4)
