"""A new scorer is one class and one registry entry."""

import json
import shutil
from dataclasses import dataclass, replace

import pytest
from fixtures import WORDS, save_random_model
from lexicons import create_lexicon_model, create_system

from antiphon import AntiphonError, load
from antiphon.reranking.consensus import consensus
from antiphon.scorers.feature_names import FeatureName
from antiphon.scorers.registry import SCORER_TYPES, ScorerType
from antiphon.system.candidate_pool import PooledCandidate
from antiphon.system.features import FeatureExtractor


class WordCountScorer:
    def score(self, sources, hypotheses):
        return [len(hypothesis.split()) for hypothesis in hypotheses]


@dataclass
class WordListScorer:
    words: frozenset[str]

    @classmethod
    def load(cls, directory, runtime):
        return cls(frozenset((directory / "words.txt").read_text("utf-8").split()))

    def score(self, sources, hypotheses):
        return [sum(word in self.words for word in text.split()) for text in hypotheses]


def test_registered_scorer_without_model_is_a_feature(monkeypatch):
    monkeypatch.setitem(SCORER_TYPES, "words", ScorerType(f"{__name__}:WordCountScorer"))
    system = create_system(
        [create_lexicon_model()], [create_lexicon_model({"ka": "big dog"})], beam=1
    )
    assert replace(system, weights={"words": 1}).translate(["ka"]) == ["dog big"]
    assert replace(system, weights={"words": -1}).translate(["ka"]) == ["red"]


def test_registered_scorer_with_model_is_combined_stored_and_loaded(
    antiphon, tmp_path, monkeypatch
):
    scorer_type = ScorerType(f"{__name__}:WordListScorer", has_model=True)
    monkeypatch.setitem(SCORER_TYPES, "word_list", scorer_type)
    (directory := tmp_path / "scorer").mkdir()
    (directory / "scorer.json").write_text(json.dumps({"type": "word_list"}))
    (directory / "words.txt").write_text(" ".join(WORDS.values()))
    model, output = save_random_model(tmp_path / "model"), tmp_path / "system"
    flags = "--generator", model, "--feature", f"Known={directory}", "--out", output
    assert not antiphon("combine", *flags).code
    scorer = WordListScorer.load(directory, None)
    shutil.rmtree(directory)
    (candidates,) = load(output, precision="float32").candidates(["ka mi to"])
    expected = scorer.score([], [candidate.text for candidate in candidates])
    assert [candidate.features["Known"] for candidate in candidates] == expected and any(expected)
    monkeypatch.delitem(SCORER_TYPES, "word_list")
    with pytest.raises(AntiphonError, match="unknown scorer type 'word_list'"):
        load(output)


def test_adjacent_equal_sources_are_separate_nbest_lists():
    nbest_lists = [["a b c", "a b d"], ["x y z", "a b c"]]
    pools = [list(map(PooledCandidate, texts)) for texts in nbest_lists]
    extractor = FeatureExtractor(("en", "de"), {})
    column = extractor.compute_column(["same", "same"], pools, FeatureName("consensus"))
    assert column == [utility for texts in nbest_lists for utility in consensus(texts)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("length", ("length", None)),
        ("R2L-mean", ("R2L", "mean")),
        ("L2R-proposed", ("L2R", "proposed")),
        ("L2R-median", ("L2R-median", None)),
        ("mean", ("mean", None)),
    ],
)
def test_feature_name_round_trip(text, expected):
    assert FeatureName.parse(text) == expected and str(FeatureName.parse(text)) == text
