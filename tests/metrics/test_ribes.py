import random

import pytest

from antiphon.metrics.ribes import _align_words, compute_ribes

# Reference, hypothesis, and what NTT's RIBES.py 1.03.1 prints.
NTT = [
    ("a b c d", "a b c d", 1.0),
    ("a b c d", "d c b a", 0.0),
    ("a b c d", "a c b d", 0.833333),
    ("a b c d", "c d a b", 0.333333),
    ("a b c d e f", "a b c", 0.904837),
    ("a b c", "a x b y c", 0.880112),
    ("a b", "a x", 0.0),
    ("a b", "", 0.0),
    ("the cat saw the dog", "the dog saw the cat", 0.2),
    ("a b a c", "a c a b a", 0.4),
    ("a", "a", 1.0),
    ("a", "a x", 0.840896),
    ("a a a", "a a a", 0.903602),
    (
        "彼 は 雨 に 濡れ た の で 風邪 を ひい た",
        "彼 は 風邪 を ひい た の で 雨 に 濡れ た",
        0.515152,
    ),
]


@pytest.mark.parametrize(("reference", "hypothesis", "expected"), NTT)
def test_matches_ntt_script(reference, hypothesis, expected):
    assert round(compute_ribes([hypothesis], [[reference]], "en").value, 6) == expected


def test_corpus_score_is_case_insensitive_mean_of_best_references():
    references = [["b a", "a b c d"], ["a b", ""]]
    assert compute_ribes(["A B", "c d a b"], references, "en").value == pytest.approx(
        (1 + 1 / 3) / 2
    )


def align_by_definition(word_index, hypothesis, reference):
    for prefix_length in range(len(hypothesis)):
        for start in (word_index - prefix_length, word_index):
            ngram = hypothesis[max(start, 0) : start + prefix_length + 1]
            hypothesis_starts, reference_starts = (
                [
                    position
                    for position in range(len(words))
                    if words[position : position + prefix_length + 1] == ngram
                ]
                for words in (hypothesis, reference)
            )
            if (
                len(ngram) == prefix_length + 1
                and len(hypothesis_starts) == len(reference_starts) == 1
            ):
                return [reference_starts[0] + word_index - start]
    return []


def test_alignment_matches_definition_on_repetitive_text():
    rng = random.Random(1)
    for _ in range(500):
        pair = [rng.choices("aabc", k=rng.randrange(10)) for _ in range(2)]
        expected = [
            position
            for word_index in range(len(pair[0]))
            for position in align_by_definition(word_index, *pair)
        ]
        assert _align_words(*pair) == expected
