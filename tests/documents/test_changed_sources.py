"""Catalogs whose source text changes between two runs."""

import json

import pytest
from documents.translators import RecordingTranslator, translate_to_uppercase

from antiphon import translate_directory, translate_file

TEMPLATES = {
    "json": '{{"a": "{}", "b": "Stay"}}',
    "arb": '{{"a": ["One", "{}"], "b": "Stay"}}',
    "yml": "en:\n  a:\n    one: '%{{count}} {0}'\n    other: '%{{count}} {0}s'\n  b: Stay\n",
    "xml": '<resources>\n<string name="a">{}</string><string name="b">Stay</string>\n</resources>',
    "strings": '"a" = "{}";\n"b" = "Stay";\n',
    "properties": "a=It''s {{0}} {}\nb=Stay\n",
    "ftl": "a = {0}\n    .title = {0} it\nb = Stay\n",
}


def translate_version(directory, suffix, word, translate=translate_to_uppercase, **options):
    source, output = directory / f"en.{suffix}", directory / f"de.{suffix}"
    source.write_text(TEMPLATES[suffix].format(word))
    return translate_file(source, output, translate, ("en", "de"), **options)


@pytest.mark.parametrize(
    ("suffix", "fuzzy"), [*((suffix, False) for suffix in TEMPLATES), ("xml", True), ("ftl", True)]
)
def test_machine_translation_of_a_changed_source_is_replaced(tmp_path, suffix, fuzzy):
    first = translate_version(tmp_path, suffix, "Save", fuzzy=fuzzy)
    recorder = RecordingTranslator()
    second = translate_version(tmp_path, suffix, "Delete", recorder, fuzzy=fuzzy)
    assert second.data == first.data.replace(b"SAVE", b"DELETE") != first.data
    assert "Stay" not in recorder.calls[0]
    assert not translate_version(tmp_path, suffix, "Delete", fuzzy=fuzzy).translations


@pytest.mark.parametrize("suffix", ["json", "strings", "ftl"])
def test_edited_translation_of_a_changed_source_is_kept_and_marked(tmp_path, suffix):
    edited = translate_version(tmp_path, suffix, "Save").data.replace(b"SAVE", b"Sichern")
    (tmp_path / f"de.{suffix}").write_bytes(edited)
    result = translate_version(tmp_path, suffix, "Delete")
    comment = {
        "strings": b"/* Source text changed, needs review */\n",
        "ftl": b"# Source text changed, needs review\n",
    }.get(suffix, b"")
    assert result.data == comment + edited
    assert "check 'a'" in result.warnings[0] and "the source text has changed" in result.warnings[0]


def test_rejected_replacement_is_tried_again(tmp_path):
    translate_version(tmp_path, "json", "Save")
    translate_version(tmp_path, "json", "Delete", lambda texts: ["{x}"] * len(texts))
    assert json.loads(translate_version(tmp_path, "json", "Delete").data)["a"] == "DELETE"


def test_directory_updates_a_catalog_that_has_an_edit(tmp_path):
    (tmp_path / "en").mkdir()
    for word in ("Save", "Delete"):
        (tmp_path / "en/app.json").write_text(TEMPLATES["json"].format(word))
        translate_directory(tmp_path / "en", tmp_path / "de", translate_to_uppercase, ("en", "de"))
        output = tmp_path / "de/app.json"
        output.write_text(output.read_text().replace("STAY", "Bleiben"))
    assert json.loads(output.read_text()) == {"a": "DELETE", "b": "Bleiben"}
