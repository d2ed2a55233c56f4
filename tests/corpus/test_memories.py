import pytest

from antiphon.corpus import memories
from antiphon.corpus.memories import read_memory
from antiphon.corpus.reading import read_pairs, write_pairs
from antiphon.errors import AntiphonError

LANGUAGES = ("en", "de")
CATALOG = """msgid ""
msgstr "Language: de\\n"

msgid "May"
msgstr "Mai"

msgctxt "verb"
msgid "May"
msgstr "Darf"

msgctxt "menu"
msgid "File"
msgstr "Datei"

# Machine translation, not reviewed
msgid "Save"
msgstr "Sparen"
"""


@pytest.fixture
def catalog(tmp_path):
    (tmp_path / "de.po").write_text(CATALOG)
    return tmp_path / "de.po"


def test_context_selects_translation(catalog):
    memory = read_memory(catalog, LANGUAGES)
    assert [memory.get("May", context) for context in (None, "verb", "month")] == [
        "Mai",
        "Darf",
        "Mai",
    ]
    assert memory.get("File") == "Datei"
    assert read_memory(catalog, LANGUAGES[::-1]).get("Darf") == "May"


def test_unreviewed_machine_translations_are_skipped(catalog):
    assert read_memory(catalog, LANGUAGES).get("Save") is None
    assert [source for source, _ in read_pairs(catalog, LANGUAGES)] == ["May", "May", "File"]


def test_later_corpus_overrides_earlier(catalog, tmp_path):
    write_pairs(other := tmp_path / "other", LANGUAGES, [("File", "Feile")])
    assert read_memory([catalog, other], LANGUAGES).get("File") == "Feile"
    assert read_memory([other, catalog], LANGUAGES).get("File") == "Datei"


def test_size_limit(catalog, monkeypatch):
    monkeypatch.setattr(memories, "MAX_CHARACTERS", 10)
    with pytest.raises(AntiphonError, match="over 10 characters"):
        read_memory(catalog, LANGUAGES)
