import random
import re
from collections import Counter

import pytest

from antiphon.corpus.splitting import remove_overlap, split_off


def generate_pairs(pair_count):
    return [(f"source {k}", f"target {k}") for k in range(pair_count)]


def test_splits_partition_corpus_and_preserve_order():
    pairs = generate_pairs(200)
    remaining, (dev, test) = split_off(lambda: pairs, [10, 20])
    assert (len(dev), len(test)) == (10, 20)
    assert list(remaining) == [pair for pair in pairs if pair not in dev + test]


@pytest.mark.parametrize("seed", range(5))
def test_splits_have_no_normalized_sentence_in_common(seed):
    rng = random.Random(seed)
    templates = ["{} {}", "{}  {}!", "«{}, {}»", "{}{}."]

    def generate_sentence(word):
        text = rng.choice(templates).format(word, rng.randrange(300))
        return rng.choice([text, text.upper()])

    pairs = [(generate_sentence("source"), generate_sentence("target")) for _ in range(600)]
    remaining, held_out = split_off(lambda: pairs, [15, 15], seed)
    parts = [
        {re.sub(r"\W", "", side.lower()) for pair in part for side in pair}
        for part in [remaining, *held_out]
    ]
    assert [len(part) for part in held_out] == [15, 15]
    assert len(set.union(*parts)) == sum(map(len, parts))


def test_sampling_is_deterministic_and_uniform():
    pairs = generate_pairs(10)
    samples = [split_off(lambda: pairs, [2], seed)[1][0] for seed in range(500)]
    assert samples[7] == split_off(lambda: reversed(pairs), [2], 7)[1][0]
    counts = Counter(pair for sample in samples for pair in sample)
    assert all(70 < counts[pair] < 130 for pair in pairs)


def test_ineligible_pairs_are_not_held_out_and_sets_shrink_proportionally():
    ineligible = [("", "x"), ("y", " "), ("Same.", "same"), ("long " * 500, "z"), ("---", "***")]
    remaining, held_out = split_off(lambda: ineligible + generate_pairs(6), [20, 10])
    assert list(remaining) == ineligible
    assert [len(part) for part in held_out] == [4, 2]


def test_overlap_ignores_character_width_but_not_vowel_signs():
    pairs = [("ＡＢＣ。", "one"), ("कल", "two"), ("...", "three"), ("new", "FOUR!")]
    held_out = [("abc", "four"), ("काल", "!")]
    assert list(remove_overlap(pairs, held_out)) == pairs[1:3]
