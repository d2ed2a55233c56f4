import math
import random
from itertools import pairwise
from zlib import crc32

import numpy as np
import pytest

from antiphon import AntiphonError
from antiphon.files.array_store import save_arrays
from antiphon.reranking.phrase_cooccurrence import PhraseCooccurrence

PAIRS = [
    ("飞行员", "a pilot"),
    ("飞行员来了", "the pilot came"),
    ("演员", "an actress"),
    ("演员来了", "the actress came"),
]


def extract_phrases(text):
    words = ["", *text.split(), ""]
    return {*words, *pairwise(words)}


def compute_expected_coverage(pairs, source, text):
    sides = [(extract_phrases(source), extract_phrases(target)) for source, target in pairs]

    def compute_strength(source_phrase, target_phrase):
        joint_count = sum(source_phrase in left and target_phrase in right for left, right in sides)
        source_count = sum(source_phrase in left for left, _ in sides)
        target_count = sum(target_phrase in right for _, right in sides)
        value = joint_count / math.sqrt((source_count + 1) * (target_count + 1))
        return value if joint_count > 1 and value >= 0.05 else 0

    best = (
        max(
            compute_strength(source_phrase, target_phrase)
            for target_phrase in extract_phrases(text)
        )
        for source_phrase in extract_phrases(source)
    )
    return sum(math.log1p(100 * value) for value in best)


@pytest.mark.parametrize("seed", range(3))
def test_coverage_matches_brute_force_counts(seed):
    rng = random.Random(seed)

    def generate_sentence(letters):
        return " ".join(rng.choices(letters, k=rng.randrange(6)))

    pairs = [(generate_sentence("abcdef"), generate_sentence("uvwxyz")) for _ in range(150)]
    table = PhraseCooccurrence.from_pairs(pairs)
    for _ in range(4):
        source, texts = (
            generate_sentence("abcdefg"),
            [generate_sentence("tuvwxyz") for _ in range(4)],
        )
        expected = [compute_expected_coverage(pairs, source, text) for text in texts]
        assert table.score_coverage(source, texts) == pytest.approx(expected, rel=1e-3)


def test_saved_table_prefers_translation_of_rare_word(tmp_path):
    PhraseCooccurrence.from_pairs(PAIRS).save(tmp_path)
    right, wrong = PhraseCooccurrence.load(tmp_path).score_coverage(
        "他是飞行员", ["He's a Pilot", "He's an actress"]
    )
    assert right > wrong


def test_keys_match_stored_hash_format():
    table = PhraseCooccurrence.from_pairs([("a b", "x")] * 2)
    assert crc32(b"a b ") << 32 | crc32(b" x ") in table.keys.tolist()


def test_singleton_sentence_adds_no_phrases():
    table = PhraseCooccurrence.from_pairs([*PAIRS, ("密码", "swordfish")])
    assert np.array_equal(table.keys, PhraseCooccurrence.from_pairs(PAIRS).keys)


@pytest.mark.parametrize("pairs", [[], PAIRS[:1], [(" ".join(map(str, range(300))), "x")] * 2])
def test_empty_table_scores_zero(pairs, tmp_path):
    PhraseCooccurrence.from_pairs(pairs).save(tmp_path)
    assert PhraseCooccurrence.load(tmp_path).score_coverage("1", ["x", ""]) == [0, 0]


def test_inconsistent_arrays_are_rejected(tmp_path):
    table = PhraseCooccurrence.from_pairs(PAIRS)
    save_arrays(tmp_path, "phrases", {}, {"keys": table.keys, "strengths": table.strengths[1:]})
    with pytest.raises(AntiphonError, match="copy the model again"):
        PhraseCooccurrence.load(tmp_path)
