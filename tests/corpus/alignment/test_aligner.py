import math
import random
import shutil
import tracemalloc
from collections import defaultdict

import numpy as np
import pytest

from antiphon.corpus.alignment import aligner as aligner_module
from antiphon.corpus.alignment import directional_model
from antiphon.corpus.alignment.aligner import Aligner
from antiphon.corpus.alignment.directional_model import EmSchedule
from antiphon.corpus.alignment.encoding import (
    MAX_TOKENS,
    AlignerVocabulary,
    encode_pairs,
    sample_pairs,
)
from antiphon.errors import AntiphonError

FAST_ALIGN_SCHEDULE = EmSchedule(iterations=4, learn_tension=False)
PAIRS = [
    (source.split(), target.split())
    for source, target in [
        ("das Haus", "the house"),
        ("das Buch", "the book"),
        ("ein Buch", "a book"),
        ("das Haus ist klein", "the house is very small"),
    ]
]


def generate_cipher_pairs(pair_count, seed=0, shuffle=False):
    """Return pairs whose target is the source in uppercase."""
    rng, pairs = random.Random(seed), []
    for _ in range(pair_count):
        source = [f"w{word}" for word in rng.sample(range(40), rng.randint(3, 9))]
        target = rng.sample(source, len(source)) if shuffle else source
        pairs.append((source, [word.upper() for word in target]))
    return pairs


def test_scores_and_links_match_fast_align():
    """The numbers are the output of fast_align -d -v -s, without and with -r."""
    aligner = Aligner.train(PAIRS, schedule=FAST_ALIGN_SCHEDULE)
    totals = aligner.scores(PAIRS) * [[len(target), len(source)] for source, target in PAIRS]
    assert totals[:, 0] == pytest.approx([-1.91386, -1.76693, -1.76354, -8.14818], abs=1e-5)
    assert totals[:, 1] == pytest.approx([-1.76277, -1.75646, -1.75694, -5.58888], abs=1e-5)
    source, target = encode_pairs(iter(PAIRS), aligner.vocabularies, 100)
    assert aligner.forward.decode(source, target, 1)[0].tolist() == [0, 1] * 4 + [2, 2, 3]
    assert aligner.reverse.decode(target, source, 1)[0].tolist() == [0, 1] * 4 + [3, 4]
    assert aligner.links(PAIRS)[3] == [(0, 0), (1, 1), (2, 2), (2, 3), (3, 4)]


def compute_reference_scores(pairs):
    """Implement the model directly, without pruning."""

    def compute_digamma(x):
        return (math.lgamma(x + 1e-6) - math.lgamma(x - 1e-6)) / 2e-6

    def compute_joint(source, target, j):
        n, m = len(source), len(target)
        prior = [math.exp(-4 * abs((i + 1) / n - (j + 1) / m)) for i in range(n)]
        weights = [(None, 0.08), *((source[i], 0.92 * prior[i] / sum(prior)) for i in range(n))]
        return [(word, weight * table[word, target[j]]) for word, weight in weights]

    table = defaultdict(lambda: 1.0)
    for _ in range(4):
        counts, totals = defaultdict(lambda: 0.01), defaultdict(float)
        for source, target in pairs:
            for j, predicted in enumerate(target):
                cells = compute_joint(source, target, j)
                for word, weight in cells:
                    counts[word, predicted] += weight / sum(weight for _, weight in cells)
        for (word, _), pair_count in counts.items():
            totals[word] += pair_count
        table = {
            k: math.exp(compute_digamma(c) - compute_digamma(totals[k[0]]))
            for k, c in counts.items()
        }
    ratio = np.mean([len(target) / len(source) for source, target in pairs])
    for source, target in pairs:
        m, mean = len(target), 0.05 + len(source) * ratio
        words = sum(math.log(sum(w for _, w in compute_joint(source, target, j))) for j in range(m))
        yield (words + m * math.log(mean) - mean - math.lgamma(m + 1)) / m


def test_scores_match_unpruned_reference():
    pairs = [
        (s, [*t[: 2 + len(s) // 2], "X", t[0]]) for s, t in generate_cipher_pairs(60, shuffle=True)
    ]
    scores = Aligner.train(pairs, schedule=FAST_ALIGN_SCHEDULE).scores(pairs)
    assert scores[:, 0] == pytest.approx(list(compute_reference_scores(pairs)), abs=1e-3)
    assert scores[:, 1] == pytest.approx(
        list(compute_reference_scores([p[::-1] for p in pairs])), abs=1e-3
    )


def test_tension_reflects_word_order():
    assert Aligner.train(generate_cipher_pairs(300)).forward.tension > 10
    assert Aligner.train(generate_cipher_pairs(300, shuffle=True)).forward.tension < 1


def test_unseen_pairs_are_aligned_and_scored():
    aligner = Aligner.train(generate_cipher_pairs(500, shuffle=True))
    unseen = generate_cipher_pairs(20, seed=1, shuffle=True)
    for (source, target), links in zip(unseen, aligner.links(unseen), strict=True):
        assert links == [(i, target.index(word.upper())) for i, word in enumerate(source)]
    misaligned = [(unseen[k][0], unseen[k - 1][1]) for k in range(20)] + [(["new"], ["NEW"])]
    assert np.isfinite(aligner.scores(misaligned)).all()
    assert aligner.scores(misaligned).mean(axis=1).max() < aligner.scores(unseen).min()


def test_result_is_independent_of_threads_and_batch_size(monkeypatch):
    pairs = generate_cipher_pairs(300, shuffle=True)
    monkeypatch.setattr(directional_model, "_BLOCK_TOKENS", 100)
    aligner = Aligner.train(pairs)
    scores, links = aligner.scores(pairs), aligner.links(pairs)
    monkeypatch.setattr(aligner_module, "_BATCH_TOKENS", 500)
    assert (Aligner.train(iter(pairs), threads=3).scores(iter(pairs), threads=2) == scores).all()
    aligned = list(Aligner.align_corpus(lambda: pairs, threads=2))
    assert aligned == list(zip(links, scores.tolist(), strict=True))


def test_unalignable_pair_has_no_links_and_infinite_score():
    pairs = [([], ["x"]), PAIRS[0], (["x"], []), (["x"] * (MAX_TOKENS + 1), ["y"]), ([], [])]
    aligner = Aligner.train(pairs + PAIRS)
    assert aligner.links(pairs) == [[], [(0, 0), (1, 1)], [], [], []]
    assert np.isneginf(aligner.scores(pairs)).sum(axis=1).tolist() == [2, 0, 2, 2, 2]


def test_empty_corpus():
    aligner = Aligner.train([])
    assert aligner.scores([]).shape == (0, 2)
    assert list(Aligner.align_corpus(list)) == aligner.links([]) == []
    assert np.isfinite(aligner.scores(PAIRS)).all()


def test_long_sentences_use_little_memory():
    long = [
        ([f"s{k}-{i}" for i in range(2000)], [f"t{k}-{i}" for i in range(2000)]) for k in (0, 1)
    ]
    Aligner.train(PAIRS).links(PAIRS)  # Compile the kernels before measuring.
    tracemalloc.start()
    scores = [scores for _, scores in Aligner.align_corpus(lambda: long + PAIRS)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(scores).all()
    assert peak < 20e6  # Their 8 million co-occurrences would take 64 MB in each direction.


def test_large_corpus_is_sampled_uniformly_and_fully_aligned(monkeypatch):
    numbered = (([str(index)], [str(index)]) for index in range(20_000))
    vocabularies = AlignerVocabulary(), AlignerVocabulary()
    (source, target), is_complete = sample_pairs(numbered, vocabularies, 4000)
    assert not is_complete and 1400 < len(source.tokens) < 2000
    assert (source.tokens == target.tokens).all()
    indices = np.array([0, 0, *map(int, vocabularies[0])])[source.tokens]
    assert np.bincount(indices // 5000) == pytest.approx(len(source.tokens) / 4, rel=0.2)

    monkeypatch.setattr(aligner_module, "MAX_TRAINING_TOKENS", 3000)
    pairs = generate_cipher_pairs(1000)
    for (source, _), (links, _) in zip(pairs, Aligner.align_corpus(lambda: pairs), strict=True):
        assert links == [(i, i) for i in range(len(source))]


def test_save_and_load(tmp_path):
    aligner, unseen = (
        Aligner.train(generate_cipher_pairs(100)),
        [*generate_cipher_pairs(5, seed=1), (["w1", "?"], ["W1"])],
    )
    aligner.save(tmp_path / "a")
    assert (Aligner.load(tmp_path / "a").scores(unseen) == aligner.scores(unseen)).all()

    Aligner.train(PAIRS).save(tmp_path / "b")
    shutil.copy(tmp_path / "b" / "aligner.json", tmp_path / "a")
    with pytest.raises(AntiphonError, match="belong to different models"):
        Aligner.load(tmp_path / "a")
    (tmp_path / "b" / "aligner.safetensors").write_bytes(b"cut")
    with pytest.raises(AntiphonError, match=r"aligner\.safetensors"):
        Aligner.load(tmp_path / "b")
