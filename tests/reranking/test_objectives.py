"""Tuning for metrics other than BLEU."""

import random

import numpy as np
import pytest
import sacrebleu

from antiphon.reranking.candidates import Candidate
from antiphon.reranking.objectives import create_chrf_objective, create_mean_objective
from antiphon.reranking.tuning import tune


def test_chrf_objective_equals_sacrebleu():
    rng = random.Random(0)

    def create_texts(count):
        return ["".join(rng.choices("abc ", k=rng.randrange(20))) for _ in range(count)]

    lists, references = [create_texts(3) for _ in range(10)], [create_texts(10), create_texts(10)]
    expected = sacrebleu.corpus_chrf([texts[1] for texts in lists], references).score
    objective = create_chrf_objective(lists, references)
    assert objective.compute_score(np.arange(1, 30, 3)) == pytest.approx(expected)


def test_weights_follow_the_metric():
    """The first candidate has more of the reference's words, and the second more characters."""
    reference = "it is so as we internationalized telecommunications"
    texts = ["it is so as we x y", "its sow internationalize telecommunication"]
    lists = [[Candidate(text, {"x": index}) for index, text in enumerate(texts)]] * 10
    assert tune(lists, [[reference] * 10], "en").kept_start
    result = tune(lists, [[reference] * 10], "en", create_objective=create_chrf_objective)
    assert result.weights["x"] > 0 and result.bleu < result.start_bleu
    assert result.score == pytest.approx(sacrebleu.sentence_chrf(texts[1], [reference]).score)


@pytest.mark.parametrize(("scale", "offset"), [(1e-3, 0), (100, -5000)])
def test_tuning_recovers_a_linear_metric_at_any_scale(scale, offset):
    features = np.random.default_rng(0).normal(size=(100, 8, 2))
    lists = [[Candidate("a", {"x": x, "y": y}) for x, y in rows] for rows in features]
    objective = create_mean_objective(offset + scale * (features @ [2, -1]).ravel())
    weights = tune(lists, [["a"] * 100], "en", create_objective=lambda *_: objective).weights
    assert weights["x"] > 0 and weights["x"] / weights["y"] == pytest.approx(-2, rel=0.15)
