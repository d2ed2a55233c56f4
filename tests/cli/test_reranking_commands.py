import json

import pytest

NBEST = """\
0 ||| the the the cat ||| LM= -1 TM= -5 0 ||| -2
0 ||| the cat sat down ||| LM= -2 TM= -1 0 ||| -3
2 ||| a ||| b ||| LM= -1 TM= -6 0 ||| -4
2 ||| it rains a\u2028lot today ||| LM= -3 TM= -2 0 ||| -1
"""
REFERENCE = "the cat sat down\n\nit rains a lot today\n"
BEST = REFERENCE.splitlines()
EVALUATE = ("evaluate", "--reference", "ref", "--to", "en")
TUNE = ("tune", "nbest", "--reference", "ref", "--to", "en", "--out", "weights")


@pytest.fixture(autouse=True)
def write_file(tmp_path, monkeypatch):
    def write_file(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return name

    monkeypatch.chdir(tmp_path)
    write_file("nbest", NBEST)
    write_file("ref", REFERENCE)
    return write_file


def test_rerank_and_evaluate_reproduce_tune_bleu(antiphon):
    tuned = antiphon(*TUNE, "--folds", 0)
    assert tuned.code == 0 and tuned.out == "" and "100.00 with these weights" in tuned.err
    reranked = antiphon("rerank", "nbest", "--weights", "weights")
    assert reranked.lines == BEST and "skips 1 " in reranked.err
    [result] = json.loads(antiphon(*EVALUATE, "--json", stdin=reranked.out).out)
    assert result["bleu"] == pytest.approx(100)


def test_tune_keeps_initial_weights_without_improvement(antiphon, write_file, tmp_path):
    result = antiphon(*TUNE, "--start", write_file("start", "TM= 1 0\n"))
    assert "the initial weights are kept" in result.err and "held-out" in result.err
    assert (tmp_path / "weights").read_text() == "LM= 0\nTM= 1 0\n"


def test_tune_can_ignore_case(antiphon, write_file):
    write_file("ref", REFERENCE.upper())
    assert "100.00 with" in antiphon(*TUNE, "--folds", 0, "--lowercase").err


def test_rerank_uses_total_scores_without_weights(antiphon):
    assert antiphon("rerank", stdin=NBEST).lines == ["the the the cat", "", BEST[2]]


def test_rerank_never_prefers_empty_candidate(antiphon, write_file):
    nbest = "0 |||  ||| F= -0.1 ||| -0.1\n0 ||| the house ||| F= -1 ||| -1\n"
    for options in [(), ("--weights", write_file("w", "F 1\n"))]:
        assert antiphon("rerank", *options, stdin=nbest).lines == ["the house"]


def test_rerank_accepts_positional_kbmira_weights(antiphon, write_file):
    result = antiphon("rerank", "nbest", "--weights", write_file("w", "F0 1\nF1 0\nF2 0\n"))
    assert result.lines == ["the the the cat", "", "a ||| b"]


def test_oracle_infers_language(antiphon, write_file):
    assert antiphon("rerank", "nbest", "--oracle", "ref").lines == BEST
    nbest = "0 ||| 他不在家 ||| ||| 0\n0 ||| 我很喜欢小狗 ||| ||| 0\n"
    result = antiphon("rerank", "--oracle", write_file("zh", "我很喜欢小猫\n"), stdin=nbest)
    assert result.lines == ["我很喜欢小狗"]


def test_evaluate_reports_signatures_and_significance_per_file(antiphon, write_file):
    write_file("worse", "the cat sat up\n\nit rains a lot\n")
    result = antiphon(*EVALUATE, "ref", "worse", "--baseline", "worse", "--ter", "--json")
    best, worse = json.loads(result.out)
    assert (best["file"], best["chrf"], best["ribes"], best["ter"]) == ("ref", 100, 1, 0)
    assert best["baseline_bleu"] == worse["bleu"] < best["bleu"]
    assert best["p_value"] < worse["p_value"] == 1
    assert "tok:13a" in best["signatures"]["bleu"]


def test_evaluate_accepts_multiple_references_and_lowercase(antiphon, write_file):
    text = "THE DOG RAN OFF\n\nit rains a lot today\n"
    other = write_file("other", "the dog ran off\n\nrain\n")
    result = antiphon(*EVALUATE, "--reference", other, "-", "--lowercase", stdin=text)
    assert result.lines[1].split()[0] == "100.00" and "nrefs:2|case:lc" in result.lines[3]


def test_evaluate_adds_character_bleu_for_chinese(antiphon, write_file):
    write_file("zh", "我有20只小猫\n")
    result = antiphon("evaluate", "zh", "--reference", "zh", "--to", "zh_CN")
    assert "charBLEU" in result.lines[0] and "tok:zh|" in result.out and "tok:char|" in result.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*EVALUATE, "short"), "ref has 3 lines but short has 1"),
        ((*EVALUATE, "ref", "--baseline", "short"), "short has 1 lines but ref has 3"),
        ((*EVALUATE, "ref", "padded"), "blank lines at the end count"),
        ((*EVALUATE, "sgml"), "sgml, line 2: this is SGML"),
        ((*TUNE, "--reference", "sgml"), "sgml, line 2: this is SGML"),
        (("tune", "huge", *TUNE[2:]), "The feature LM has a value or weight"),
        (EVALUATE, "no sentences in standard input"),
        ((*TUNE, "--reference", "short"), "short has 1 lines but nbest has 3"),
        ((*TUNE, "--start", "typo"), "weights for ML, but the list's features are LM, TM.0, TM.1"),
        (("rerank", "nbest", "--weights", "typo"), "weights for ML"),
        (("rerank", "nbest", "--weights", "typo", "--oracle", "ref"), "not both"),
        (("rerank", "ref"), "ref, line 1"),
    ],
)
def test_invalid_input_is_rejected_without_output(
    antiphon, write_file, tmp_path, arguments, message
):
    write_file("short", "one line\n")
    write_file("sgml", '<doc>\n<seg id="1">the cat</seg>\n</doc>\n')
    write_file("huge", NBEST.replace("LM= -1", "LM= -1.7e308"))
    write_file("padded", f"{REFERENCE}\n")
    write_file("typo", "ML= 1\nTM= 1 1\n")
    result = antiphon(*arguments)
    assert (result.code, result.out) == (1, "") and message in result.err
    assert not (tmp_path / "weights").exists()
