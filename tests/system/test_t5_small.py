"""Inputs that a real model's tokenizer and habits make difficult."""

import pytest
from lexicons import create_system

import antiphon
from antiphon.pretrained.converter import import_model

pytestmark = pytest.mark.slow

LONG_SENTENCE = (
    "If the tenant does not pay the rent on the first day of the month, or if the tenant uses the "
    "house for any purpose other than as a private home, or if the tenant makes changes to the "
    "building without the written consent of the owner, or if the tenant allows other persons to "
    "live in the house for more than thirty days, or if the tenant causes serious damage to the "
    "garden, the garage or the common areas, then the owner may end this agreement by written "
    "notice, and the tenant must leave the house within fourteen days, return all the keys and pay "
    "a penalty of 500 euros."
)


@pytest.fixture(scope="module")
def system():
    return create_system([import_model("google-t5/t5-small", ("en", "de"))], beam=4)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("The tank holds 10³ litres.", "10³ Liter"),
        ("It was built in 1932¹ and closed later.", "wurde 1932¹ "),
        ("The flat has 85 m².", "hat 85 m²."),
        ("The tank holds 10<sup>3</sup> litres.", "10<sup>3</sup> Liter"),
        ("<span>Price</span><span>Weight</span>", "<span>Preis</span><span>Gewicht</span>"),
        ("He died in Paris.[12][13] His son became king.", "Paris.[12][13] Sein Sohn"),
        ("The Persian word می\u200cخواهم means I want.", "Wort می\u200cخواهم "),
        ("The late fee comes to $4,250.", "4.250"),
        ("Text files|*.txt|All files|*.*", "|*.txt|Alle Dateien|*.*"),
        (LONG_SENTENCE, "500 Euro"),
    ],
)
def test_translation_contains_expected_text(system, source, expected):
    assert expected in system.translate([source])[0]


@pytest.mark.parametrize(
    ("variant", "clean"),
    [
        ("The govern\xadment pub&shy;lished it.", "The government published it."),
        ("DO NOT OPEN THE DOOR while it is running.", "Do not open the door while it is running."),
        ("Do NOT open the door.", "Do not open the door."),
        ("NASA AND THE EU SIGNED A DEAL.", "NASA and the EU signed a deal."),
    ],
)
def test_variant_translates_as_clean_line(system, variant, clean):
    actual, expected = system.translate([variant, clean])
    assert actual.casefold() == expected.casefold()


def test_term_case_follows_part_of_speech(system):
    glossary = antiphon.Glossary({"Open": "Öffnen", "History": "Chronik"})
    sources = ["Use it for every link you open.", "Do you want to delete the history?"]
    verb, noun = system.translate(sources, glossary=glossary)
    assert " öffnen" in verb and " Chronik" in noun


def test_compound_is_kept_only_if_source_has_one(system):
    glossary = antiphon.Glossary({"credit card": "Kreditkarte", "session": "Sitzung"})
    sources = ["Enter your credit card number.", "Protections are ON for this session"]
    compound, word = system.translate(sources, glossary=glossary)
    assert "Kreditkartennummer" in compound and "Sitzung" in word.split()
