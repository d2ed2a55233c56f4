from server.fakes import FakeSystem

from antiphon.reranking.candidates import Candidate
from antiphon.server.language_pairs import LanguagePair, LanguagePairRegistry
from antiphon.server.tasks import TranslateTask
from antiphon.text.translation_memory import TranslationMemory

FRENCH_WORDS = {"Salut": "Hi", "tous": "all", "boucle": "loop"}


def test_connected_systems_are_offered_on_every_route(start_server):
    client = start_server(FakeSystem("fr", "en", FRENCH_WORDS))
    assert client.get("/languages").json()[2]["targets"] == ["en", "de"]
    result = client.post_text("Salut tous", source="fr", alternatives=1).json()
    assert (result["translatedText"], result["alternatives"]) == ("Hallo alle", ["Nun Hallo alle"])
    explained = client.post_text("Salut <b>tous</b>", "/explain", source="fr", format="html")
    assert explained.json()["translatedText"] == "Hallo <b>alle</b>"
    url = client.post_file("a.md", "# Salut", source="fr").json()["translatedFileUrl"]
    assert client.get(url).text == "# Hallo"


def test_direct_system_wins_and_english_is_preferred_pivot():
    directions = ["fr-es", "es-de", "fr-en", "en-de", "en-es", "en-fr"]
    registry = LanguagePairRegistry([LanguagePair(FakeSystem(*x.split("-"))) for x in directions])
    assert [leg.target for leg in registry.find_pair("fr", "de").legs] == ["en", "de"]
    assert len(registry.find_pair("fr", "es").legs) == 1
    assert len(registry.pairs) == len(directions) + 1


def test_first_leg_uses_its_memory_and_reports_warnings(start_server):
    memory = TranslationMemory({"Au revoir": "Bye"})
    client = start_server(LanguagePair(FakeSystem("fr", "en", {"loop": "all"}), memory=memory))
    result = client.post_text(["Au revoir", "loop"], source="fr").json()
    assert result["translatedText"] == ["Tschüss", "alle"]
    assert result["notices"] == ["Check the translation of 'loop': it loops."]


def test_request_terms_pass_through_both_legs_and_confidences_multiply(monkeypatch):
    def apply_glossary(sources, glossary):
        return [Candidate(glossary.find_matches(sources[0])[0].targets[0], confidence=0.5)]

    systems = [FakeSystem("fr", "en"), FakeSystem()]
    for system in systems:
        monkeypatch.setattr(system, "find_best_candidates", apply_glossary)
    pair = LanguagePairRegistry(list(map(LanguagePair, systems))).find_pair("fr", "de")
    [[best]] = TranslateTask(pair, (("chat", "Kater"),))(["chat"])
    assert (best.text, best.confidence) == ("Kater", 0.25)
