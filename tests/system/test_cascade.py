from dataclasses import dataclass, field, replace

import pytest

from antiphon import System
from antiphon.search.generator import Generation
from antiphon.search.options import SearchOptions

WEIGHTS = {"L2R": 1.0, "R2L": 1.0, "T2S": 1.0, "ngram": 1.0, "coverage": 1.0}
TEXTS = [f"Text {letter}." for letter in "abcdefghij"]


@dataclass
class FakeModel:
    """Generates `texts`, and records those that it scores. Unlisted texts score -1."""

    scores: dict = field(default_factory=dict)
    texts: list = field(default_factory=list)
    languages: tuple = ("de", "en")
    scored: list = field(default_factory=list)

    def generate(self, sources, options):
        nbest = [
            Generation(text, 0, False, [1, 0], self.scores.get(text, -1)) for text in self.texts
        ]
        return [nbest for _ in sources]

    def score(self, sources, hypotheses):
        texts = hypotheses if self.languages == ("de", "en") else sources
        self.scored += texts
        return [self.scores.get(text, -1.0) for text in texts]

    def compute_likelihoods(self, sources, hypotheses, generations):
        return [(total, 2) for total in self.score(sources, hypotheses)]


@dataclass
class WordScorer:
    scores: dict = field(default_factory=dict)

    def score(self, sources, hypotheses):
        return [sum(self.scores.get(word, 0) for word in text.split()) for text in hypotheses]


def create_system(left_texts, right_texts, word_scores, reverse_scores, weights=WEIGHTS):
    generators = {"L2R": FakeModel(texts=left_texts), "R2L": FakeModel(texts=right_texts)}
    scorers = {
        "T2S": FakeModel(reverse_scores, languages=("en", "de")),
        "ngram": WordScorer(word_scores),
        "coverage": WordScorer(),
    }
    return System(generators, generators | scorers, weights, SearchOptions(beam_size=5))


@pytest.fixture
def system():
    # The count features favor the last texts. Of those, T2S favors `h`, but `a` most of all.
    word_scores = {text.split()[1]: index / 10 for index, text in enumerate(TEXTS)}
    return create_system(TEXTS[:5], TEXTS[5:], word_scores, {"Text h.": 0, "Text a.": 5})


def test_models_score_only_the_best_by_the_count_features(system):
    assert system.translate(["Satz."]) == ["Text h."]
    for name in ("L2R", "R2L", "T2S"):
        assert sorted(system.scorers[name].scored) == TEXTS[6:]


def test_short_nbest_list_starts_with_the_translation(system):
    (nbest,) = system.candidates(["Satz."], system.default_nbest)
    assert [candidate.text for candidate in nbest] == ["Text h.", "Text j.", "Text i.", "Text g."]
    assert nbest[0].features == {"L2R": -1, "R2L": -1, "T2S": 0, "ngram": 0.7, "coverage": 0}


def test_long_lists_and_disabled_screening_score_every_candidate(system):
    assert system.translate(["Satz."], screening=False) == ["Text a."]
    assert system.candidates(["Satz."], 5)[0][0].text == "Text a."
    assert len(system.candidates(["Satz."])[0]) == len(TEXTS)


@pytest.mark.parametrize("changes", [{"coverage": 0.0}, {"ngram": -1.0}, {"consensus": 0.1}])
def test_other_weights_have_no_cascade(system, changes):
    system = replace(system, weights=WEIGHTS | changes)
    assert system.cascade_size is None and system.translate(["Satz."]) == ["Text a."]


def test_splices_follow_the_weights():
    texts = ["Dogs are here.", "Cats are there.", "Cows are near."]
    system = create_system(texts, texts, {"Cats": 1, "near.": 1}, {}, WEIGHTS | {"spliced": 0.0})
    assert system.translate(["Satz."]) == ["Cats are near."]
