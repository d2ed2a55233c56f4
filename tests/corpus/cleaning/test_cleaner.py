import json
import random

import numpy as np
import pytest

from antiphon.corpus.cleaning import alignment_score
from antiphon.corpus.cleaning.cleaner import assess, clean
from antiphon.corpus.cleaning.options import RULES, CleanOptions
from antiphon.corpus.reading import read_pairs
from antiphon.errors import AntiphonError

LANGUAGES = ("xx", "yy")
UMD = CleanOptions(preset="umd")


def generate_cipher_pairs(pair_count, seed=0, vocab_size=60):
    """Return word-for-word translations."""
    rng = random.Random(seed)
    rows = [rng.choices(range(vocab_size), k=rng.randint(4, 9)) for _ in range(pair_count)]
    return [tuple(" ".join(f"{side}{word}" for word in row) for side in "st") for row in rows]


def misalign_first_pairs(pairs, pair_count):
    return [(pairs[k][0], pairs[k + 1][1]) for k in range(pair_count)] + pairs[pair_count + 1 :]


def get_reasons(pairs, languages, *arguments):
    result = assess(lambda: pairs, languages, *arguments).verdicts.reasons
    return [RULES[reason] if reason >= 0 else "kept" for reason in result]


def test_default_rules():
    cases = [
        ("昨日図書館に行った。", "I went to the library yesterday.", "kept"),
        ("昨日図書館に行った。", "I went to the library yesterday.", "duplicate"),
        ("はい。", "Yes, it is.", "kept"),
        ("これはiPhoneです。", "This is an iPhone (携帯).", "kept"),
        ("雨です。", "it's RAINING", "overlap"),
        ("", "Nothing", "length"),
        ("長い" * 2500, "long " * 5000, "length"),
        ("Good morning to you all!", "good morning to you all", "copy"),
        ("See you soon", "Goodbye for now", "missing_script"),
        ("Это не японский язык 語", "This is not Japanese", "foreign_characters"),
        ("はい。", "Yes " + "and so on " * 8, "ratio"),
        ("子供たちは庭で遊んでいます。", "Die Kinder spielen heute nicht im Garten.", "language"),
        ("孩子们现在正在花园里玩游戏。", "The children are playing in the garden.", "language"),
    ]
    held_out = [("別の文", "It's raining.")]
    result = get_reasons([case[:2] for case in cases], ("ja", "en"), CleanOptions(), held_out)
    assert result == [case[2] for case in cases]


def test_short_pairs_are_exempt_from_copy_and_language_rules():
    labels = [("Updates", "Updates"), ("JSON patch", "JSON-Patch"), ("Latvian", "Lettisch")]
    labels += [("a palindrome", "ein Palindrom"), ("No metadata.", "Keine Metadaten.")]
    sentence = ("The file could not be opened.",) * 2
    assert get_reasons([*labels, sentence], ("en", "de")) == ["kept"] * 5 + ["copy"]


def test_short_copies_are_dropped_if_they_are_the_majority():
    pairs = [("Open", "Open"), ("Save as", "Save as"), ("Close", "Schließen")]
    assert get_reasons(pairs, ("en", "de")) == ["copy", "copy", "kept"]


def test_umd_thresholds_are_exact():
    lengths = {
        (2, 3): "length",
        (3, 3): "kept",
        (50, 50): "kept",
        (50, 51): "length",
        (5, 8): "kept",
        (40, 25): "kept",
        (41, 25): "ratio",
    }
    pairs = [(" ".join(["中文"] * zh), " ".join(["word"] * en)) for zh, en in lengths]
    pairs += [("a b c", "x y z"), ("中文 中文 の", "x y z"), ("中文 中文 OK", "x y 文"), pairs[1]]
    expected = ["missing_script", "foreign_characters", "foreign_characters", "duplicate"]
    assert get_reasons(pairs, ("zh", "en"), UMD.with_updates(segmented=True)) == [
        *lengths.values(),
        *expected,
    ]
    assert UMD.with_updates(max_length=80).max_length == 80
    assert not {"copy", "language"} & set(UMD.rules)


def test_ratio_is_relative_to_corpus_median():
    pairs = [(f"a{k} " * 8, "b " * 32) for k in range(30)] + [("a " * 32, "b " * 32)]
    assert get_reasons(pairs, LANGUAGES) == ["kept"] * 30 + ["ratio"]


@pytest.mark.parametrize("languages", [LANGUAGES, ("ja", "en"), ("src", "tgt")])
@pytest.mark.parametrize("vocab_size", [10, 60, 600, 6000])
@pytest.mark.parametrize("pair_count", [0, 1, 2, 30, 300])
def test_small_clean_corpus_is_kept(pair_count, vocab_size, languages):
    result = get_reasons(generate_cipher_pairs(pair_count, vocab_size=vocab_size), languages)
    if pair_count >= 30 or languages != ("ja", "en"):
        assert result.count("kept") >= 0.97 * pair_count
    else:  # Too few pairs to detect a wrong language code.
        assert result == ["missing_script"] * pair_count


@pytest.mark.parametrize("training_words", [10**9, 15_000])
def test_shuffled_pairs_are_dropped_with_and_without_sampling(monkeypatch, training_words):
    monkeypatch.setattr(alignment_score, "MAX_TRAINING_WORDS", training_words)
    monkeypatch.setattr(alignment_score, "_BATCH_TOKENS", 5000)
    result = get_reasons(misalign_first_pairs(generate_cipher_pairs(3000), 300), LANGUAGES)
    assert result[:300].count("alignment") > 285
    assert result[300:].count("kept") > 2670


def test_misaligned_corpus_is_kept_with_warning():
    pairs = misalign_first_pairs(generate_cipher_pairs(1001), 1000)
    verdicts = assess(lambda: pairs, LANGUAGES).verdicts
    assert verdicts.kept.all()
    assert "sides are misaligned" in verdicts.notes[0]


def test_explicit_threshold_is_applied_regardless_of_threads():
    pairs = generate_cipher_pairs(500)
    scores = assess(lambda: pairs, LANGUAGES).alignment
    options = CleanOptions(min_alignment=float(np.median(scores)))
    result = assess(lambda: pairs, LANGUAGES, options, threads=2)
    assert result.alignment.tolist() == scores.tolist()
    assert result.verdicts.kept.sum() == 250


def test_outputs_partition_corpus_and_match_report(tmp_path):
    pairs = (
        misalign_first_pairs(generate_cipher_pairs(5000), 200)
        + [('say "x" \\', ""), ("same", "same")] * 2
    )
    report = clean(lambda: pairs, LANGUAGES, tmp_path / "out")
    dropped = list(map(json.loads, (tmp_path / "out.dropped.jsonl").read_text().splitlines()))
    rebuilt = list(read_pairs(tmp_path / "out", LANGUAGES))
    assert (report["read"], report["kept"]) == (len(pairs), len(rebuilt))
    for record in dropped:
        rebuilt.insert(record["pair"] - 1, (record["source"], record["target"]))
    assert rebuilt == pairs
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    for rule in report["rules"]:
        rule_pairs = [[r["source"], r["target"]] for r in dropped if r["reason"] == rule["name"]]
        assert rule["dropped"] == len(rule_pairs)
        assert len(rule["examples"]) == min(3, len(rule_pairs))
        assert all(example in rule_pairs for example in rule["examples"])


def test_single_use_iterator_is_rejected_without_output(tmp_path):
    iterator = iter(generate_cipher_pairs(10))
    with pytest.raises(AntiphonError, match="read again"):
        clean(lambda: iterator, LANGUAGES, tmp_path / "out", CleanOptions(skip=("alignment",)))
    assert not list(tmp_path.iterdir())


def test_preset_threshold_is_overridden_by_attribute_name_or_alias():
    assert UMD.max_foreign_fraction == 0
    assert CleanOptions.parse({"preset": "umd"}) == UMD
    overridden = CleanOptions.parse({"preset": "umd", "max_foreign_share": 0.2})
    assert overridden.max_foreign_fraction == 0.2
    assert CleanOptions(preset="umd", max_foreign_fraction=0.2) == overridden
    assert UMD.with_updates(max_foreign_fraction=0.2) == overridden
