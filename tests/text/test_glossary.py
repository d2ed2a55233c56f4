import tracemalloc

import pytest

from antiphon.errors import AntiphonError
from antiphon.text.glossary import Glossary

GLOSSARY = Glossary(
    [
        ("card", "Karte"),
        ("card", "Kärtchen"),
        ("credit card", "Kreditkarte"),
        ("credit card limit rise", "Limiterhöhung"),
        ("Invoice", "Faktura"),
        ("Windows", "Windows"),
        ("IT", "EDV"),
        ("Turkey", "Türkei"),
        ("turkey", "Pute"),
        ("C++", "C++"),
        ("café", "Kaffeehaus"),
        ("寺", "temple"),
        ("バス", "bus"),
    ]
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A card, a postcard, cards.", [("card", "Karte")]),
        ("Your credit  card limit", [("credit  card", "Kreditkarte")]),
        ("Card invoice", [("Card", "Karte"), ("invoice", "Faktura")]),
        ("Is it IT? Clean windows in Windows.", [("IT", "EDV"), ("Windows", "Windows")]),
        ("WINDOWS", [("WINDOWS", "WINDOWS")]),
        ("A turkey in Turkey", [("turkey", "Pute"), ("Turkey", "Türkei")]),
        ("C or C++", [("C++", "C++")]),
        ("cafe\u0301", [("cafe\u0301", "Kaffeehaus")]),
        ("寺までバスでバスケットを", [("寺", "temple"), ("バス", "bus")]),
    ],
)
def test_find_matches(text, expected):
    matches = GLOSSARY.find_matches(text)
    assert [(text[start:end], targets[0]) for start, end, targets in matches] == expected


def test_duplicate_term_has_both_targets():
    assert GLOSSARY.find_matches("card")[0].targets == ("Karte", "Kärtchen")


def test_mapping_gives_one_entry_per_item():
    glossary = Glossary({"OK": "In Ordnung", "card": "Karte"})
    assert list(glossary) == [("OK", "In Ordnung"), ("card", "Karte")]
    assert glossary.find_matches("Press OK") == [(6, 8, ("In Ordnung",))]


def test_pairs_may_be_lists_or_an_iterator():
    assert list(Glossary([["a", "b"]])) == list(Glossary(iter([("a", "b")]))) == [("a", "b")]


@pytest.mark.parametrize(
    "entries",
    [
        "terms.csv",
        None,
        ["OK"],
        ("OK", "Ja"),
        {"OK": None},
        [("a", "b", "c")],
        iter(["OK"]),
        iter([("OK", float("nan"))]),
    ],
)
def test_wrong_entry_type_is_rejected(entries):
    with pytest.raises(AntiphonError, match=r"entries.* must be"):
        Glossary(entries)


def test_whole_string_term_matches_only_the_entire_text():
    glossary = Glossary({"switch": "Schalter"}, whole_string={"On": "Ein"})
    assert glossary.find_matches("On:") == [(0, 2, ("Ein",))]
    assert glossary.find_matches("On the switch") == [(7, 13, ("Schalter",))]


def test_forbidden_target_is_not_a_match():
    glossary = Glossary(forbidden={"history": "Historie"})
    assert glossary and not Glossary()
    assert glossary.find_matches("Your history") == []
    assert glossary.forbidden.find_matches("Your history") == [(5, 12, ("Historie",))]


def test_memory_is_linear_in_term_length():
    term = " ".join(f"word{index}" for index in range(5000))
    Glossary({"compile": "the pattern"})
    tracemalloc.start()
    glossary = Glossary({term: "x"})
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 50 * len(term)
    assert glossary.find_matches(term) == [(0, len(term), ("x",))]
