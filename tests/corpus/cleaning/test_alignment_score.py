import numpy as np
import pytest

from antiphon.corpus.cleaning.alignment_score import estimate_threshold


def sample_mixture(noise, gap, pair_count=50_000):
    rng = np.random.default_rng(1)
    scores = rng.normal(size=pair_count) + gap * (rng.random(pair_count) >= noise)
    return scores, rng.normal(size=pair_count)


@pytest.mark.parametrize("noise", [0.03, 0.1, 0.3])
def test_threshold_matches_bayes_threshold_of_two_normals(noise):
    # Where twice the density of the noise equals that of the good pairs.
    expected = 3 / 2 + np.log(2 * noise / (1 - noise)) / 3
    assert estimate_threshold(*sample_mixture(noise, gap=3)) == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("gap", [2, 3, 6])
def test_threshold_keeps_clean_corpus(gap):
    scores, shuffled = sample_mixture(0, gap)
    assert np.mean(scores < estimate_threshold(scores, shuffled)) < 0.01


def test_no_threshold_for_uninformative_or_few_scores():
    assert estimate_threshold(*sample_mixture(0, gap=1)) is None
    assert estimate_threshold(*sample_mixture(0.1, gap=6, pair_count=50)) is None
