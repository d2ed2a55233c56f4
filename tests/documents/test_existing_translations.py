"""A person's translations survive a run, and no file is filled in the wrong language or script."""

import pytest
from documents.translators import translate_document, translate_to_uppercase

from antiphon import AntiphonError, translate_file

CATALOGS = {
    "po": 'msgid ""\nmsgstr "Language: {}\\n"\nmsgid "Yes"\nmsgstr "{}"\nmsgid "No"\nmsgstr ""\n',
    "xlf": '<xliff><file target-language="{}"><trans-unit><source>Yes</source><target>{}</target>'
    "</trans-unit><trans-unit><source>No</source></trans-unit></file></xliff>",
}


@pytest.fixture(params=CATALOGS)
def path(request, tmp_path):
    return tmp_path / f"app.{request.param}"


def write_catalog(path, language, target):
    path.write_text(text := CATALOGS[path.suffix[1:]].format(language, target))
    return text


@pytest.mark.parametrize(("language", "target"), [("en", "Ja"), ("fr", "Oui"), ("fr", "")])
def test_catalog_of_another_language_is_not_filled_in_place(path, language, target):
    text = write_catalog(path, language, target)
    (link := path.with_stem("link")).symlink_to(path)
    with pytest.raises(AntiphonError, match=f"line 1: the target language is {language}"):
        translate_file(path, link, translate_to_uppercase, ("en", "de"))
    assert path.read_text() == text


def test_template_labeled_with_the_source_language_is_filled_in_place(path):
    write_catalog(path, "en", "")
    translate_file(path, path, translate_to_uppercase, ("en", "de"))
    assert "YES" in path.read_text()


@pytest.mark.parametrize(
    ("language", "label"),
    [
        ("sr-Cyrl", "sr@latin"),
        ("sr-Latn", "sr_RS.UTF-8"),
        ("zh", "zh_TW"),
        ("zh", "zh-Hant"),
        ("zh-TW", "zh_CN"),
        ("uz", "uz@cyrillic"),
    ],
)
def test_other_script_is_refused(path, language, label):
    with pytest.raises(AntiphonError, match="in the script"):
        translate_document(write_catalog(path, label, ""), path.suffix, languages=("en", language))


@pytest.mark.parametrize(
    ("language", "label"),
    [("sr-Latn", "sr_RS@latin"), ("zh-Hant", "zh_TW"), ("zh", "zh_CN"), ("ca", "ca@valencia")],
)
def test_same_script_is_filled(path, language, label):
    write_catalog(path, label, "by a translator")
    result = translate_file(path, path, translate_to_uppercase, ("en", language))
    assert len(result.translations) == 1 and label in path.read_text()


def test_entry_saved_during_the_run_is_kept(path):
    def translate_and_edit(sentences):
        write_catalog(path, "de", "saved meanwhile")
        return translate_to_uppercase(sentences)

    write_catalog(path, "de", "")
    with pytest.raises(AntiphonError, match="changed while"):
        translate_file(path, path, translate_and_edit, ("en", "de"))
    assert "saved meanwhile" in path.read_text()
    assert "YES" in path.with_stem("app-conflict-1").read_text()


def test_monolingual_document_is_not_replaced(tmp_path):
    (path := tmp_path / "guide.md").write_text("Hi")
    with pytest.raises(AntiphonError, match="is an input"):
        translate_file(path, path, translate_to_uppercase, ("en", "de"))
