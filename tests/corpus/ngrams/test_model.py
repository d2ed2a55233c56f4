import math
import random
import tempfile
from pathlib import Path

import numpy as np
import pytest

from antiphon.corpus.ngrams import NgramModel, disk_corpus, streaming
from antiphon.errors import AntiphonError

# From lmplz -o 3 --discount_fallback on "a b c", "a b" and "b c a"; * marks a backoff of 1/2.
LMPLZ = """<unk> -1; <s> 0*; </s> -0.54136217; a -0.6478175*; b -0.6478175*; c -0.78914666*;
a </s> -0.40477943; b </s> -0.508055; c </s> -0.40477943; <s> a -0.35082746*; <s> b -0.55413646*;
c a -0.44069198*; a b -0.44069198*; b c -0.38238817*; c a </s> -0.15684514; a b </s> -0.39232162;
b c </s> -0.34981394; b c a -0.36527088; <s> a b -0.1666935; <s> b c -0.15040147;
a b c -0.3398067"""


def export_entries(model, directory):
    """Return each n-gram's log10 probability and backoff weight from the ARPA file."""
    model.write_arpa(directory / "model.arpa")
    return read_entries(directory / "model.arpa")


def read_entries(path):
    rows = (line.split("\t") for line in path.read_text().split("\n"))
    return {
        tuple(row[1].split(" ")): (float(row[0]), float([*row, 0][2])) for row in rows if row[1:]
    }


def compute_log_probability(table, context, word):
    if (*context, word) in table:
        return table[*context, word][0]
    return table.get(context, (0, 0))[1] + compute_log_probability(table, context[1:], word)


def generate_zipf_text(line_count, seed=0):
    rng, words = random.Random(seed), [f"w{rank}é" for rank in range(300)]
    weights = [(rank + 1) ** -1.3 for rank in range(300)]
    return [rng.choices(words, weights, k=rng.randrange(9)) for _ in range(line_count)]


def test_model_matches_lmplz(tmp_path):
    model = NgramModel.estimate(["a b c", "a b", "b c a"], order=3)
    expected = {}
    for *words, value in map(str.split, LMPLZ.split(";")):
        numbers = float(value.rstrip("*")), -0.30103 * value.endswith("*")
        expected[tuple(words)] = pytest.approx(numbers, abs=1e-6)
    assert export_entries(model, tmp_path) == expected
    assert model.fallback_orders == [1, 2, 3]


def test_estimated_discounts_match_lmplz():
    """The numbers are KenLM's query on the output of lmplz -o 3."""
    model = NgramModel.estimate(generate_zipf_text(600), order=3)
    assert not model.fallback_orders
    expected = [-5.330764, -1.3823512, -13.066304, -0.99129534]
    assert model.scores(generate_zipf_text(4, seed=1)) / math.log(10) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize(
    ("text", "order", "words"),
    [
        (["a b", "a b"], 3, None),
        ([""], 5, None),
        (generate_zipf_text(300), 1, None),
        (generate_zipf_text(300), 4, None),
        (generate_zipf_text(300), 3, ["w0é", "w2é", "unseen"]),
    ],
)
def test_probabilities_sum_to_one_after_any_context(text, order, words, tmp_path):
    table = export_entries(NgramModel.estimate(text, order, words), tmp_path)
    vocabulary = [ngram[0] for ngram in table if len(ngram) == 1 and ngram != ("<s>",)]
    for context in [(), *random.Random(0).choices(list(table), k=30)]:
        total = sum(10 ** compute_log_probability(table, context, word) for word in vocabulary)
        assert total == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("order", [1, 2, 5])
def test_scores_follow_backoff_rule_after_round_trips(order, tmp_path):
    model, text = (
        NgramModel.estimate(generate_zipf_text(600), order),
        [*generate_zipf_text(60, 1), ["new", "w0é"]],
    )
    table, expected = export_entries(model, tmp_path), []
    for line in text:
        words = ("<s>", *(word if (word,) in table else "<unk>" for word in line), "</s>")
        expected.append(
            sum(compute_log_probability(table, words[:k], words[k]) for k in range(1, len(words)))
        )
    model.save(tmp_path)
    for copy in (model, NgramModel.load(tmp_path), NgramModel.read_arpa(tmp_path / "model.arpa")):
        assert copy.scores(text) == pytest.approx(np.array(expected) * math.log(10), abs=1e-4)
        assert export_entries(copy, tmp_path).keys() == table.keys()


@pytest.fixture
def force_disk_estimation(monkeypatch):
    monkeypatch.setattr(streaming, "MAX_IN_MEMORY_NGRAMS", 0)
    monkeypatch.setattr(disk_corpus, "SHARD_ROWS", 200)
    monkeypatch.setattr("antiphon.corpus.ngrams.vocabulary._BATCH_CHARACTERS", 300)


@pytest.mark.parametrize(
    ("text", "order"),
    [
        *((generate_zipf_text(600, seed=order), order) for order in (1, 2, 3, 5, 10)),
        # Here the n-grams for which lmplz uses the raw count are frequent.
        *((generate_zipf_text(150, seed) + ["w0é w1é last"] * 3, 3) for seed in range(4)),
        (["a b c"] * 500, 4),
        (["<s> a", "b"], 5),
        ([""], 3),
    ],
)
def test_disk_estimate_matches_memory_estimate(text, order, tmp_path, force_disk_estimation):
    model = NgramModel.estimate(text, order)
    assert streaming.estimate_arpa(text, order, tmp_path / "disk.arpa") == model.fallback_orders
    on_disk, in_memory = read_entries(tmp_path / "disk.arpa"), export_entries(model, tmp_path)
    assert on_disk.keys() == in_memory.keys()
    assert (
        np.abs(np.subtract([on_disk[key] for key in in_memory], [*in_memory.values()])).max() < 2e-6
    )
    assert NgramModel.read_arpa(tmp_path / "disk.arpa").order == order


def test_full_temporary_disk_error_suggests_tmpdir(tmp_path, force_disk_estimation, monkeypatch):
    if not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: Path("/dev/full").open("r+b"))  # noqa: SIM115
    with pytest.raises(AntiphonError, match=r"No space left.*TMPDIR"):
        streaming.estimate_arpa(["a b"], 2, tmp_path / "model.arpa")
    assert not list(tmp_path.iterdir())


def test_literal_special_token_is_ordinary_word(tmp_path):
    text = ["use <s> and </s> or <unk>", r"\<s> use </s> </s>"]
    renamed = [line.replace("<", "(") for line in text]
    expected = NgramModel.estimate(renamed, 3).scores(renamed)
    model = NgramModel.estimate(text, 3)
    assert {("<s>",), (r"\<s>",), (r"\\<s>",)} < export_entries(model, tmp_path).keys()
    assert model.scores(text) == pytest.approx(expected)
    assert NgramModel.read_arpa(tmp_path / "model.arpa").scores(text) == pytest.approx(expected)


def test_each_sentence_gets_exactly_one_score():
    model = NgramModel.estimate(["a b", "b a c"], 2)
    same = model.scores(["a b", ["a", "b"], " a\t\r\0b ", "a\nb"])
    assert len(same) == 4 and len(set(same)) == 1
    assert len(set(model.scores(["a\u2028b", "a\xa0b", "\ud800", "new"]))) == 1
    assert model.scores([]).shape == (0,)


def test_invalid_arguments_are_rejected():
    with pytest.raises(AntiphonError, match="no text"):
        NgramModel.estimate([])
    with pytest.raises(AntiphonError, match="order is 0"):
        NgramModel.estimate(["a"], 0)
