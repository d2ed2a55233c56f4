import random
from collections import Counter
from dataclasses import replace
from functools import reduce
from itertools import pairwise, permutations, product
from operator import or_

import numpy as np
import pytest
from fixtures import LANGUAGES, generate_toy_pairs, save_random_model

from antiphon import load
from antiphon.reranking.phrase_cooccurrence import PhraseCooccurrence
from antiphon.search.generator import Generation
from antiphon.search.options import SearchOptions
from antiphon.system.candidate_pool import PooledCandidate
from antiphon.system.combination import combine_models
from antiphon.system.config import ScorerConfig
from antiphon.system.features import FeatureExtractor
from antiphon.system.splicing import MAX_SPLICES, add_splices, create_splices
from antiphon.text.warnings import TranslationWarning

TEXTS = ["A dog is here.", "A cat is there."]


def test_best_prefix_and_suffix_rank_first():
    scores = {"One cat is here.": 1, "Two dogs is there.": 1, "One cat is near.": 0.5}
    scores |= {"Two dogs is near.": -1, "Six cows is here.": -3}
    assert create_splices(scores)[0] == "One cat is there."


def test_text_without_spaces_is_spliced():
    assert set(create_splices({"猫在这": 0, "狗在那": 0})) == {"猫在那", "狗在这"}


@pytest.mark.parametrize("texts", [["Alone."], ["No word", "in common"], ["\u200b", "a"]])
def test_some_pools_have_no_splices(texts):
    assert create_splices(dict.fromkeys(texts, 0.0)) == []


def test_splices_are_new_recombinations_without_repeats():
    rng, splice_count = random.Random(1), 0
    for _ in range(100):
        parents = [rng.choices("abcdef", k=rng.randint(1, 7)) for _ in range(rng.randint(2, 6))]
        scores = {" ".join(words): rng.random() for words in parents}
        recombinations = {
            " ".join(head[:head_end] + tail[offset:])
            for head in parents
            for tail in parents
            for head_end in range(len(head))
            for offset in range(len(tail))
            if head[head_end] == tail[offset]
        }
        new = create_splices(scores)
        assert (
            len(set(new)) == len(new) <= MAX_SPLICES and set(new) <= recombinations - scores.keys()
        )
        for text in new:
            for word, occurrences in Counter(text.split()[1:]).items():
                assert occurrences <= max(words[1:].count(word) for words in parents)
        splice_count += len(new)
    assert splice_count > 100


def test_splices_are_the_best_by_ridge_regression():
    def count_ngrams(words):
        return Counter([*words, *pairwise(["", *words, ""])])

    rng = random.Random(2)
    for _ in range(50):
        texts = {" ".join(["x", *rng.choices("abcdef", k=rng.randint(2, 6))]) for _ in range(5)}
        parents, scores = [text.split() for text in sorted(texts)], [rng.random() for _ in texts]
        max_counts = reduce(or_, map(count_ngrams, parents))
        children = {
            (*head[:end], *tail[start:])
            for head, tail in permutations(parents, 2)
            for end, start in product(range(len(head)), range(len(tail)))
            if head[end] == tail[start]
        }
        lengths = range(min(map(len, parents)) - 1, max(map(len, parents)) + 2)
        rows = np.array([[count_ngrams(words)[key] for key in max_counts] for words in parents])
        rows = rows - rows.mean(axis=0)
        weights = np.linalg.solve(rows.T @ rows + np.eye(len(max_counts)), rows.T @ scores)
        estimates = {
            " ".join(words): weights @ [count_ngrams(words)[key] for key in max_counts]
            for words in children
            if list(words) not in parents
            and len(words) in lengths
            and count_ngrams(words) <= max_counts
        }
        splices = create_splices(dict(zip(sorted(texts), scores, strict=True)))
        expected = sorted(estimates.values(), reverse=True)[:MAX_SPLICES]
        assert [estimates[text] for text in splices] == pytest.approx(expected)


def test_only_plain_pools_without_warnings_get_splices(directory):
    system = load(directory)
    (plain,) = system.preprocessor.split_segments("ka mi", None)
    segments = [plain, replace(plain, is_uppercase=True), plain]
    pools = [
        [PooledCandidate(text, warnings=warnings) for text in TEXTS]
        for warnings in ((), (), (TranslationWarning("repetition", ""),))
    ]
    extractor = FeatureExtractor(system.languages, system.scorers)
    assert list(map(len, add_splices(extractor, segments, pools))) == [4, 2, 2]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("splicing")
    forward = [save_random_model(root / "forward", seed=1)]
    reverse = [save_random_model(root / "reverse", seed=4, languages=LANGUAGES[::-1])]
    PhraseCooccurrence.from_pairs(generate_toy_pairs(50)).save(root / "phrases")
    config = combine_models([forward], {"T2S": reverse}, SearchOptions(beam_size=2))
    weights = {"L2R": 1, "T2S": 1, "coverage": 1, "spliced": 0}
    scorers = {"coverage": ScorerConfig(type="coverage", directory=root / "phrases")}
    config.with_updates(scorers=scorers, weights=weights).save(root / "system")
    return root / "system"


def test_splices_are_scored_like_other_candidates(directory, monkeypatch):
    system, (source, _) = load(directory, precision="float32"), generate_toy_pairs(1)[0]
    nbest = [Generation("a b c"), Generation("d b e")]
    monkeypatch.setattr(system.generators["L2R"], "generate", lambda sources, options: [nbest])
    (results,) = system.candidates([source])
    assert {candidate.text for candidate in results if candidate.features["spliced"]} == {
        "a b e",
        "d b c",
    }
    texts = [candidate.text for candidate in results]
    assert [candidate.features["L2R"] for candidate in results] == pytest.approx(
        system.score([source] * 4, texts)
    )
    expected = PhraseCooccurrence.from_pairs(generate_toy_pairs(50)).score_coverage(source, texts)
    assert [candidate.features["coverage"] for candidate in results] == expected
