"""Two systems in sequence."""

from dataclasses import dataclass

import pytest
from mock_endpoint import create_completion

from antiphon import AntiphonError, Glossary, PivotSystem, System, TranslationMemory
from antiphon.search.generator import Generation


@dataclass
class WordGenerator:
    """Returns one hypothesis for each of `dictionaries`, and copies unknown words."""

    languages: tuple[str, str]
    dictionaries: list[dict[str, str]]
    truncated: bool = False

    def generate(self, sources, options):
        return [
            [
                Generation(" ".join(words.get(w, w) for w in text.split()), 0, self.truncated)
                for words in self.dictionaries
            ]
            for text in sources
        ]


def create_pivot_system(truncated=False):
    first = WordGenerator(("xx", "yy"), [{"ka": "red", "mi": "cat", "ra": "dog"}], truncated)
    words = {"red": "rot", "cat": "Katze", "dog": "wau wau wau wau wau"}
    second = WordGenerator(("yy", "zz"), [words, words | {"cat": "Kater"}])
    return PivotSystem(System({"A": first}), System({"B": second}))


def test_spans_glossary_and_memory_apply_to_outer_languages():
    system = create_pivot_system()
    sources = ["ka {n} mi", "", "ka zi", "mi"]
    options = {"glossary": Glossary({"zi": "Boot"}), "memory": TranslationMemory({"mi": "Mieze"})}
    assert system.languages == ("xx", "zz")
    assert system.translate(sources, **options) == ["rot {n} Katze", "", "rot Boot", "Mieze"]
    assert [item.text for item in system.candidates(["mi"], 2)[0]] == ["Katze", "Kater"]


def test_second_leg_must_keep_term_target():
    system = create_pivot_system()
    system.second.generators["B"].dictionaries[0]["Boot"] = "Stiefel"
    assert system.translate(["ka Boot"]) == ["rot Stiefel"]
    assert system.translate(["ka zi"], glossary=Glossary({"zi": "Boot"})) == ["rot Boot"]


def test_result_has_warnings_of_both_legs():
    system = create_pivot_system(truncated=True)
    (best,) = system.find_best_candidates(["ra"])
    assert {"incomplete", "repetition"} <= {warning.code for warning in best.warnings}
    assert best.confidence < system.second.find_best_candidates(["dog"])[0].confidence


def test_forbidden_target_is_reported():
    glossary = Glossary(forbidden={"mi": "Katze"})
    (best,) = create_pivot_system().find_best_candidates(["ka mi"], glossary=glossary)
    assert "term" in [warning.code for warning in best.warnings]


def test_unconnected_systems_are_rejected():
    system = create_pivot_system()
    with pytest.raises(AntiphonError, match="must translate from zz, but it translates xx to yy"):
        PivotSystem(system.second, system.first)


def test_then_option(antiphon, server, import_endpoint):
    first = import_endpoint(name="first", model="first")
    second = import_endpoint(name="second", model="second", languages=("yy", "zz"))
    server.create_response = lambda request: create_completion(
        f"{request.prompt.splitlines()[-1]} {request.body['model']}"
    )
    result = antiphon("translate", first, "--then", second, stdin="ka\n\nmi\n")
    assert result.lines == ["ka first second", "", "mi first second"]
