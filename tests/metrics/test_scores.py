import random

import numpy as np
import pytest
import sacrebleu
from sacrebleu.significance import PairedTest

from antiphon.errors import AntiphonError
from antiphon.metrics import bleu_statistics
from antiphon.metrics.evaluation import evaluate
from antiphon.metrics.ribes import compute_ribes
from antiphon.metrics.scores import bleu, compute_chrf, compute_ter
from antiphon.metrics.significance import paired_bootstrap
from antiphon.metrics.tokenizers import get_metric_tokenizer, infer_tokenizer_language

PARTS = [*"aab.,-1雨が降る   \t\xa0", "the ", "&amp;", "<skipped>", "\n"]


def generate_random_lines(rng, line_count):
    return ["".join(rng.choices(PARTS, k=rng.randrange(25))) for _ in range(line_count)]


@pytest.mark.parametrize(
    ("language", "name"),
    [
        ("en", "13a"),
        ("pt-BR", "13a"),
        ("zh", "zh"),
        ("zh_CN", "zh"),
        ("zho_Hant", "zh"),
        ("JA", "ja-mecab"),
        ("ko", "ko-mecab"),
        ("th", "char"),
    ],
)
def test_bleu_matches_sacrebleu_with_default_tokenizer(language, name):
    rng = random.Random(1)
    hypotheses, *references = (generate_random_lines(rng, 200) for _ in range(3))
    metric = sacrebleu.BLEU(tokenize=name)
    score = bleu(hypotheses, references, language)
    assert score.value == metric.corpus_score(hypotheses, references).score > 0
    assert score.signature == str(metric.get_signature())


@pytest.mark.parametrize("reference_count", [1, 3])
def test_statistics_match_sacrebleu(reference_count, monkeypatch):
    monkeypatch.setattr(bleu_statistics, "_TEXTS_PER_BATCH", 50)
    rng = random.Random(reference_count)
    lists = [generate_random_lines(rng, rng.randrange(1, 6)) for _ in range(80)]
    references = [generate_random_lines(rng, 80) for _ in range(reference_count)]
    expected = []
    for texts, *lines in zip(lists, *references, strict=True):
        for score in (sacrebleu.sentence_bleu(text, lines) for text in texts):
            expected.append([*score.counts, *score.totals, score.ref_len])
    rows = bleu_statistics.compute_bleu_statistics(lists, references, get_metric_tokenizer("en"))
    assert rows.tolist() == expected
    first_rows = np.cumsum([0, *map(len, lists[:-1])])
    score = bleu([texts[0] for texts in lists], references, "en")
    assert bleu_statistics.compute_bleu_from_statistics(rows[first_rows].sum(axis=0)) == score.value


def test_chrf_matches_sacrebleu():
    expected = sacrebleu.corpus_chrf(["the cat"], [["a cat"], ["the hat"]]).score
    assert compute_chrf(["the cat"], [["a cat"], ["the hat"]]).value == expected


def test_ter_counts_shift_as_one_edit_and_splits_chinese():
    assert compute_ter(["c d a b e"], [["a b c d e"]], "en").value == 20
    score = compute_ter(["我喜欢猫"], [["我喜欢狗"]], "zh")
    assert score.value == 25 and "tok:zh+tercom" in score.signature


@pytest.mark.parametrize(
    ("language", "segmenter", "raw", "split"),
    [
        ("zh", "jieba", "我们喜欢北京的秋天。", "我们 喜欢 北京 的 秋天 。"),
        ("ja", "mecab-jumandic", "私は本を読んだ。", "私 は 本 を 読んだ 。"),
        ("en", "moses", "It isn't Mr. Li's.", "It isn 't Mr. Li 's ."),
    ],
)
def test_bleu_with_segmenter(language, segmenter, raw, split):
    score = bleu([raw[1:]], [[raw]], language, segmenter)
    expected = sacrebleu.corpus_bleu([split[1:]], [[split]], tokenize="none")
    assert score.value == expected.score and f"tok:{segmenter}|" in score.signature


def test_unknown_tokenizer_error_lists_choices():
    with pytest.raises(AntiphonError, match=r"Unknown tokenizer 'spm'.*13a.*jieba"):
        bleu(["a"], [["a"]], "en", "spm")


@pytest.mark.parametrize(
    ("line", "language"),
    [("It is 日本, they say again.", "en"), ("我用Python", "zh"), ("東京に行く", "ja"), ("", "en")],
)
def test_infer_tokenizer_language(line, language):
    assert infer_tokenizer_language([line]) == language


@pytest.mark.parametrize(
    ("hypotheses", "references"),
    [
        (["a", "b"], ["ab", "cd"]),
        (["a", "b"], [["a"], ["b"]]),
        (["a", "b"], [["a", "b"], ["a", "b", "c"]]),
        (["a", "b"], []),
        ("ab", [["a", "b"]]),
        ([], [[]]),
    ],
)
def test_malformed_references_are_rejected(hypotheses, references):
    for metric in (bleu, compute_ter, compute_ribes):
        with pytest.raises(AntiphonError):
            metric(hypotheses, references, "en")
    with pytest.raises(AntiphonError):
        compute_chrf(hypotheses, references)
    with pytest.raises(AntiphonError):
        paired_bootstrap(hypotheses, hypotheses, references, "en")


def test_empty_reference_has_no_matches_and_ribes_skips_it():
    scores = evaluate(["a b c d", "x"], [["a b c d", ""]], "en", with_ter=True)
    assert scores["bleu"].value == pytest.approx(100 * (4 / 5) ** 0.25)
    assert (scores["ribes"].value, scores["ter"].value) == (1, 25)
    assert {score.value for score in evaluate([""], [[""]], "ja", with_ter=True).values()} == {0}
    assert paired_bootstrap([""], [""], [[""]], "en") == 1


def test_decomposed_accents_match_and_change_signature():
    scores = evaluate(["the caf\xe9 is open"], [["the cafe\u0301 is open"]], "en", with_ter=True)
    assert [score.value for score in scores.values()] == pytest.approx([100, 100, 1, 0])
    assert scores["bleu"].signature.endswith("|unicode:nfc")


def corrupt_words(lines, error_rate, rng):
    return [
        " ".join("x" if rng.random() < error_rate else word for word in line.split())
        for line in lines
    ]


@pytest.fixture(scope="module")
def reference():
    rng = random.Random(1)
    return [" ".join(rng.choices("abcdefghijklmnop", k=12)) for _ in range(100)]


def test_bootstrap_detects_only_real_differences(reference):
    good, bad = (
        corrupt_words(reference, error_rate, random.Random(2)) for error_rate in (0.1, 0.3)
    )
    assert paired_bootstrap(bad, good, [reference], "en") == 1 / 1001
    assert paired_bootstrap(good, bad, [reference], "en") == 1 / 1001
    assert paired_bootstrap(good, good, [reference], "en") == 1


@pytest.mark.parametrize("seed", range(3))
def test_bootstrap_is_deterministic_and_close_to_approximate_randomization(reference, seed):
    rng = random.Random(seed)
    systems = {"a": corrupt_words(reference, 0.2, rng), "b": corrupt_words(reference, 0.22, rng)}
    test = PairedTest(list(systems.items()), {"BLEU": sacrebleu.BLEU()}, [reference], "ar", 2000)
    p_value = paired_bootstrap(*systems.values(), [reference], "en")
    assert p_value == pytest.approx(test()[1]["BLEU"][1].p_value, abs=0.05)
    assert p_value == paired_bootstrap(*systems.values(), [reference], "en")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hypotheses", [None]),
        ("references", [[1]]),
        ("references", ["a"]),
        ("language", None),
        ("tokenize", True),
        ("with_ter", "no"),
    ],
)
def test_evaluate_rejects_wrong_argument_type(name, value):
    arguments = {"hypotheses": ["a"], "references": [["a"]], "language": "en"}
    with pytest.raises(AntiphonError, match=f"{name}.* must be"):
        evaluate(**arguments | {name: value})
