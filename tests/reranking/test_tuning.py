import itertools
import random

import pytest
import sacrebleu

from antiphon.errors import AntiphonError
from antiphon.metrics.scores import bleu
from antiphon.reranking.candidates import Candidate, ranked
from antiphon.reranking.consensus import consensus
from antiphon.reranking.oracle import select_oracle_candidates
from antiphon.reranking.tuning import tune


def generate_nbest_lists(seed, sentence_count=150, list_size=8, letters="abcdefghij", space=" "):
    """Generate lists whose error count is encoded in the difference of two correlated features."""
    rng = random.Random(seed)
    lists, reference = [], []
    for _ in range(sentence_count):
        words = rng.choices(letters, k=12)
        reference.append(space.join(words))
        lists.append([])
        for _ in range(list_size):
            error_indices = rng.sample(range(12), rng.randrange(5))
            text = space.join(
                "x" if index in error_indices else word for index, word in enumerate(words)
            )
            base_score = rng.gauss(-30, 5)
            features = {
                "a": base_score - len(error_indices) / 4,
                "b": base_score,
                "noise": rng.gauss(0, 1),
            }
            lists[-1].append(Candidate(text, features))
    return lists, [reference]


def compute_reranked_bleu(weights, lists, references, language="en"):
    return bleu(
        [ranked(candidates, weights)[0].text for candidates in lists], references, language
    ).value


def test_tuned_weights_generalize_to_new_sentences():
    lists, references = generate_nbest_lists(1)
    result = tune(lists, references, "en", {"a": 0.5, "b": 0.5})
    assert result.start_bleu == compute_reranked_bleu({"a": 0.5, "b": 0.5}, lists, references)
    assert result.bleu == compute_reranked_bleu(result.weights, lists, references)
    assert not result.kept_start and result.held_out_bleu > result.start_bleu + 20
    assert (
        compute_reranked_bleu(result.weights, *generate_nbest_lists(2))
        > compute_reranked_bleu({"a": 1, "b": -1}, *generate_nbest_lists(2)) - 1
    )


def test_tuning_is_invariant_to_feature_scale_and_offset():
    lists, references = generate_nbest_lists(1)
    before = tune(lists, references, "en", folds=0)
    for index, candidates in enumerate(lists):
        for candidate in candidates:
            candidate.features["a"] = 1024 * (candidate.features["a"] + index)
    after = tune(lists, references, "en", folds=0)
    assert after.weights == pytest.approx({**before.weights, "a": before.weights["a"] / 1024})
    assert after.held_out_bleu is None


def test_seed_determines_result():
    weights = [tune(*generate_nbest_lists(1, 40), "en", seed=seed).weights for seed in (1, 1, 2)]
    assert weights[0] == weights[1] != weights[2]


def test_initial_weights_are_kept_when_tuning_overfits():
    lists, references = generate_nbest_lists(1, 30)
    rng = random.Random(1)
    for candidate in itertools.chain(*lists):
        quality = rng.gauss(-candidate.text.count("x"), 1)
        candidate.features = {"model": quality} | {f"n{k}": rng.random() for k in range(60)}
    result = tune(lists, references, "en", {"model": 1})
    assert result.kept_start and result.held_out_bleu < result.start_bleu == result.bleu
    assert {name: weight for name, weight in result.weights.items() if weight} == {"model": 1}
    assert tune(lists, references, "en", {"model": 1}, folds=0).bleu > result.bleu


def test_ragged_lists_missing_features_and_empty_references():
    lists, references = generate_nbest_lists(1)
    lists[0], lists[1], lists[2] = [Candidate("12:30")], lists[1][:1], [Candidate("")]
    del lists[3][0].features["noise"]
    references[0][4] = ""
    for candidate in itertools.chain(*lists[1:]):
        candidate.features["constant"] = 0.1
    result = tune(lists, references, "en")
    assert (
        result.bleu
        == compute_reranked_bleu(result.weights, lists, references)
        > result.start_bleu + 20
    )
    assert result.weights["constant"] == 0


@pytest.mark.parametrize("candidates", [[], [Candidate("a b")], [Candidate("a b", {"f": 1})]])
def test_single_candidate_keeps_initial_weights(candidates):
    result = tune([candidates], [["a b"]], "en", {"f": 2})
    assert result.kept_start and result.weights == {"f": 2}


def test_chinese_uses_zh_tokenizer():
    lists, references = generate_nbest_lists(1, letters="一二三四五六七八九十", space="")
    result = tune(lists, references, "zh_CN", folds=0)
    assert result.bleu == compute_reranked_bleu(result.weights, lists, references, "zh") > 80


def test_invalid_arguments_are_rejected():
    lists, references = generate_nbest_lists(1, 5)
    with pytest.raises(AntiphonError, match="folds = 1"):
        tune(lists, references, "en", folds=1)
    with pytest.raises(AntiphonError, match="5 sentences but there are 4"):
        tune(lists[1:], references, "en")
    lists[0][0].features["a"] = float("-inf")
    with pytest.raises(AntiphonError, match=r"feature a .* not finite"):
        tune(lists, references, "en")


@pytest.mark.parametrize("seed", range(5))
def test_oracle_matches_enumeration(seed):
    lists, references = generate_nbest_lists(seed, sentence_count=4, list_size=3)
    for length, candidates in enumerate(lists, 8):
        candidates[1].text = candidates[1].text[: 2 * length]

    def score(choice):
        return bleu([candidate.text for candidate in choice], references, "en").value

    assert score(select_oracle_candidates(lists, references, "en")) == max(
        map(score, itertools.product(*lists))
    )


def test_consensus_is_expected_sentence_chrf():
    texts, weights = ["the cat sat", "the cat sits", "雨が降る", "", "a"], [4, 2, 1, 1, 0]
    expected = [
        sum(
            weight / 800 * sacrebleu.sentence_chrf(text, [other]).score
            for other, weight in zip(texts, weights, strict=True)
        )
        for text in texts
    ]
    assert consensus(texts, weights) == pytest.approx(expected)
    assert consensus(texts) == pytest.approx(consensus(texts, [3] * 5))
    assert (consensus([]), consensus(["alone"])) == ([], [1])


@pytest.mark.parametrize("weights", [[1], [-1, -2], [0, 0], [1, float("nan")]])
def test_consensus_rejects_invalid_probabilities(weights):
    with pytest.raises(AntiphonError, match="probabilities"):
        consensus(["a", "b"], weights)
