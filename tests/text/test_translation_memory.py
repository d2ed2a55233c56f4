import pytest

from antiphon.errors import AntiphonError
from antiphon.text.translation_memory import TranslationMemory

PAIRS = [("Open", "Offen"), ("Open", "Öffnen"), ("Open", ""), ("Café au\nlait", "Milch\nkaffee")]
MEMORY = TranslationMemory([*PAIRS, ("Name: ", "名前：")])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Open", "Öffnen"),
        ("\n  Open ", "\n  Öffnen "),
        ("open", None),
        ("Open.", None),
        ("Name: ", "名前："),
        ("Cafe\u0301 au\nlait", "Milch\nkaffee"),
        ("Café  au lait", "Milch kaffee"),
        ("Café\nau lait", None),  # The line breaks differ from the entry's.
        ("", None),
    ],
)
def test_lookup(source, expected):
    assert MEMORY.get(source) == expected


def test_translate_falls_back_only_for_misses_and_returns_single_lines():
    translations = MEMORY.translate(
        ["a", "Café au\nlait", "b"], lambda misses: ["+".join(misses), "B"]
    )
    assert translations == ["a+b", "Milch kaffee", "B"]
    with pytest.raises(AntiphonError, match=r"sources must be Iterable\[str\]"):
        MEMORY.translate("Open", list)


def test_mapping_gives_one_entry_per_item():
    memory = TranslationMemory({"OK": "In Ordnung"})
    assert (memory.get("OK"), memory.get("O")) == ("In Ordnung", None)


@pytest.mark.parametrize("pairs", ["memory.tmx", ["OK"], {"OK": 1}, iter([("OK", None)])])
def test_wrong_pair_type_is_rejected(pairs):
    with pytest.raises(AntiphonError, match=r"pairs.* must be"):
        TranslationMemory(pairs)


@pytest.mark.parametrize("translations", [["A"], ["A", "B", "C"]])
def test_fallback_must_return_one_translation_per_source(translations):
    with pytest.raises(AntiphonError, match=f"{len(translations)} translations for 2 sources"):
        MEMORY.translate(["a", "Open", "b"], otherwise=lambda _: translations)
