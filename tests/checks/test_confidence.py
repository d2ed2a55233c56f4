from dataclasses import dataclass

from antiphon import System, TranslationMemory
from antiphon.search.generator import Generation

SOURCE, CORRECT = "The book costs 25 euros.", "Das Buch kostet 25 Euro."


@dataclass
class FixedGenerator:
    generations: list[Generation]
    languages: tuple[str, str] = ("en", "de")

    def generate(self, sources, options):
        return [self.generations for _ in sources]


@dataclass
class ReverseModel(FixedGenerator):
    log_probability: float = 0.0

    def score(self, sources, hypotheses):
        return [self.log_probability] * len(sources)

    def compute_likelihoods(self, sources, hypotheses, generations):
        return [(self.log_probability, 7)] * len(sources)


def find_best(*generations, **options):
    system = System({"Fixed": FixedGenerator(list(generations))}, **options)
    return system.find_best_candidates([SOURCE])[0]


def test_confidence_rises_with_the_model_score():
    candidates = [find_best(Generation(CORRECT, log_probability=x)) for x in (-1e9, -9, -1, 0)]
    low, medium, high, highest = (candidate.confidence for candidate in candidates)
    assert 0 <= low < medium < high < highest < 1


def test_confidence_uses_the_target_to_source_score():
    def get_confidence(log_probability):
        scorers = {"T2S": ReverseModel([], ("de", "en"), log_probability)}
        generation = Generation(CORRECT, log_probability=-2)
        return find_best(generation, scorers=scorers, weights={"T2S": 1}).confidence

    assert get_confidence(-20) < get_confidence(-2)


def test_text_only_generator_gets_confidence_from_agreement_and_checks():
    agreed = find_best(Generation(CORRECT), Generation("Das Buch kostet 25 €."))
    disputed = find_best(Generation(CORRECT), Generation("Für 25 € gibt es den Band."))
    changed_unit = find_best(Generation("Das Buch kostet 25 Dollar."))
    assert 0 < changed_unit.confidence < disputed.confidence < agreed.confidence < 1
    assert [warning.code for warning in changed_unit.warnings] == ["unit"]


def test_memory_matches_and_lines_without_words_have_confidence_1():
    system = System({"Fixed": FixedGenerator([Generation("x")])})
    memory = TranslationMemory({SOURCE: CORRECT})
    candidates = system.find_best_candidates([SOURCE, "", "12:30"], memory=memory)
    assert [(item.confidence, item.warnings) for item in candidates] == [(1, ())] * 3
