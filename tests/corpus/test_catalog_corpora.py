"""String catalogs as corpora, as memories, and in `evaluate` and `check`."""

import pytest
from documents import catalog_samples as samples

from antiphon.corpus.memories import read_memory
from antiphon.corpus.reading import read_pairs
from antiphon.documents.existing_translations import read_existing_translations
from antiphon.errors import AntiphonError
from antiphon.metrics.bilingual_files import read_paired_units

LANGUAGES = ("en", "de")
ENTRY_FORMATS = {
    "json": ("{{{}}}", ",", '"{}": "{}"'),
    "arb": ('{{"@a": {{"description": "Note"}}, {}}}', ",", '"{}": "{}"'),
    "yml": ("{1}:\n{0}", "\n", "  {}: {}"),
    "xml": ("<resources>{}</resources>", "", '<string name="{}">{}</string>'),
    "strings": ("{}", "\n", '"{}" = "{}";'),
    "properties": ("{}", "\n", "{}={}"),
    "ftl": ("{}\n", "\n", "{} = {}"),
}


def write_catalog(path, language, **values):
    document, separator, entry = ENTRY_FORMATS[path.suffix[1:]]
    entries = separator.join(entry.format(*item) for item in values.items())
    path.write_text(document.format(entries, language))
    return str(path)


@pytest.mark.parametrize("suffix", ENTRY_FORMATS)
def test_catalogs_are_joined_by_key(tmp_path, suffix):
    source = write_catalog(tmp_path / f"en.{suffix}", "en", a="Save", b="Open", c="New")
    target = write_catalog(tmp_path / f"de.{suffix}", "de", b="Öffnen", x="Alt", a="Sichern")
    corpus = f"{source},{target}"
    assert list(read_pairs(corpus, LANGUAGES)) == [("Save", "Sichern"), ("Open", "Öffnen")]
    assert read_memory(corpus, LANGUAGES).get("Open") == "Öffnen"
    translations = read_existing_translations(corpus, LANGUAGES)
    assert [(item.id, item.translation) for item in translations] == [
        ("a", "Sichern"),
        ("b", "Öffnen"),
    ]
    output = write_catalog(tmp_path / f"mt.{suffix}", "de", a="Eins", b="Zwei", c="Drei")
    assert read_paired_units([output], [target], None, "de", "utf-8") == [
        ["Zwei", "", "Eins"],
        ["Öffnen", "Alt", "Sichern"],
    ]


def test_entries_marked_for_review_are_not_corpus_data(tmp_path):
    source = write_catalog(tmp_path / "en.properties", "en", a="Save", b="Open")
    (target := tmp_path / "de.properties").write_text(
        "# Machine translation, needs review: number\na=Sichern\nb=Offen\n"
    )
    assert list(read_pairs(f"{source},{target}", LANGUAGES)) == [("Open", "Offen")]


def test_xcstrings_file_is_a_corpus_in_both_directions(tmp_path):
    strings = {
        "Open": {"localizations": {"de": samples.create_unit("Öffnen")}},
        "Save": {"localizations": {"de": samples.create_unit("Retten", "needs_review")}},
        "New": {},
    }
    (path := tmp_path / "a.xcstrings").write_text(samples.format_xcstrings(strings))
    assert list(read_pairs(path, LANGUAGES)) == [("Open", "Öffnen")]
    assert list(read_pairs(path, ("de", "en"))) == [("Öffnen", "Open")]
    assert read_paired_units([str(path)], [str(path)], None, "de", "utf-8") == [["Öffnen"]] * 2


def test_single_or_swapped_catalogs_are_refused(tmp_path):
    source = write_catalog(tmp_path / "en.yml", "en", a="Save")
    target = write_catalog(tmp_path / "de.yml", "de", a="Sichern")
    with pytest.raises(AntiphonError, match="Pass both catalogs, as SOURCE,TARGET"):
        list(read_pairs(source, LANGUAGES))
    with pytest.raises(AntiphonError, match="language is de, not en"):
        list(read_pairs(f"{target},{source}", LANGUAGES))
