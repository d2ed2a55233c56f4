import random

import pytest
from sacrebleu.metrics import BLEU

from antiphon.files import write_lines
from antiphon.metrics.tokenizers import get_metric_tokenizer
from antiphon.reranking.consensus_search import ORDER_WEIGHTS
from antiphon.reranking.pooling import pool_outputs

TOKENIZER = get_metric_tokenizer("en")


@pytest.mark.parametrize(
    ("language", "outputs", "expected"),
    [
        (
            "en",
            [
                "A cat sat on the mat, and then it slept.",
                "The cat sat on a mat, and then it slept.",
                "The cat sat on the mat, and then it left.",
            ],
            "The cat sat on the mat, and then it slept.",
        ),
        (
            "zh",
            ["他今天在家里看书。", "我明天在家里看书。", "我今天在家里看报。"],
            "我今天在家里看书。",
        ),
    ],
)
def test_splice_combines_the_majority_choices(language, outputs, expected):
    tokenizer = get_metric_tokenizer(language)
    best = pool_outputs(outputs, tokenizer)[0]
    assert (best.text, best.features["spliced"]) == (expected, 1)
    assert {item.text for item in pool_outputs(outputs, tokenizer, splices=False)} == set(outputs)


@pytest.mark.parametrize("seed", range(10))
def test_agreement_is_sacrebleus_weighted_match_count(seed):
    rng = random.Random(seed)
    outputs = [" ".join(rng.choices("abcd", k=rng.randint(1, 9))) for _ in range(4)]
    candidates, metric = pool_outputs(outputs, TOKENIZER), BLEU(effective_order=True)
    assert set(outputs) <= (texts := {candidate.text for candidate in candidates})
    assert len(texts) == len(candidates)
    for candidate in candidates:
        for index, output in enumerate(outputs):
            matches = metric.sentence_score(candidate.text, [output]).counts
            expected = sum(map(float.__mul__, ORDER_WEIGHTS, matches))
            assert candidate.features[f"agreement.{index}"] == pytest.approx(expected, abs=1e-3)


def test_empty_output_is_a_candidate_only_if_all_are_empty():
    (candidate,) = pool_outputs(["", "Yes.", " "], TOKENIZER)
    assert candidate.text == "Yes." and candidate.features["agreement.0"] == 0
    assert [candidate.text for candidate in pool_outputs(["", ""], TOKENIZER)] == [""]


def test_tuning_learns_to_trust_the_outvoted_system(antiphon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    references = [" ".join(rng.sample("abcdefghijklmnop", 8)) for _ in range(60)] + ["a ||| b"]
    for name in ("reference", "good"):
        write_lines(name, references)
    for name in ("bad1", "bad2"):
        write_lines(name, [line.replace("a", "x").replace("e", "y") for line in references])
    assert antiphon("pool", "bad1", "good", "bad2", "--to", "en", "--output", "list").code == 0
    assert antiphon("rerank", "list").lines != references
    antiphon("tune", "list", "--reference", "reference", "--to", "en", "--out", "weights")
    assert antiphon("rerank", "list", "--weights", "weights").lines == references


def test_files_of_unequal_length_are_refused(antiphon, tmp_path):
    write_lines(tmp_path / "a", ["x", "y"])
    write_lines(tmp_path / "b", ["x"])
    result = antiphon("pool", tmp_path / "a", tmp_path / "b", "--to", "en")
    assert result.code == 1 and not result.out and "b has 1 lines but" in result.err
