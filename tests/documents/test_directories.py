import pytest
from documents.translators import RecordingTranslator, translate_to_uppercase

from antiphon import AntiphonError, translate_directory
from antiphon.documents import directories

FILES = {
    "a.md": "# Menu\n\nIt rained.\n",
    "deep/er/b.html": "<p>Menu</p><p>We left.</p>",
    "c.txt": "Good night.\n",
    "logo.png": "\0",
    ".git/notes.txt": "Hidden.",
}


@pytest.fixture
def site(tmp_path):
    for name, text in FILES.items():
        (path := tmp_path / "en" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path


def translate_site(site, translate=translate_to_uppercase, output="de", **options):
    options = {"fingerprint": "1"} | options
    results = translate_directory(site / "en", site / output, translate, ("en", "de"), **options)
    return {result.path: result.status for result in results if result.status != "skipped"}


def test_files_keep_their_paths_and_share_one_batch(site):
    recorder = RecordingTranslator()
    assert translate_site(site, recorder) == dict.fromkeys(list(FILES)[:3], "translated")
    assert recorder.calls == [["Menu", "It rained.", "Good night.", "We left."]]
    assert (site / "de/deep/er/b.html").read_text() == "<p>MENU</p><p>WE LEFT.</p>"


def test_batches_are_bounded_and_reuse_translations(site):
    translate_site(site, recorder := RecordingTranslator(), batch_size=2)
    assert recorder.calls == [["Menu", "It rained."], ["Good night.", "We left."]]


def test_rerun_translates_only_changed_and_missing_files(site):
    translate_site(site)
    (site / "en/c.txt").write_text("Good day.\n")
    (site / "de/a.md").unlink()
    entries = []
    statuses = translate_site(site, recorder := RecordingTranslator(), on_entries=entries.extend)
    assert statuses == {"a.md": "translated", "c.txt": "translated", "deep/er/b.html": "unchanged"}
    assert recorder.calls == [["Menu", "It rained.", "Good day."]]
    assert ("deep/er/b.html", "WE LEFT.") in [(item.file, item.translation) for item in entries]


@pytest.mark.parametrize("options", [{"fingerprint": "2"}, {"fingerprint": None}, {"fuzzy": True}])
def test_other_settings_translate_again(site, options):
    translate_site(site)
    assert set(translate_site(site, list, **options).values()) == {"translated"}
    assert (site / "de/c.txt").read_text() == FILES["c.txt"]


def test_edited_and_foreign_outputs_are_kept(site):
    (site / "de").mkdir()
    (site / "de/a.md").write_text("by a person")
    assert translate_site(site)["a.md"] == "kept"
    (site / "de/c.txt").write_text("corrected")
    assert translate_site(site)["c.txt"] == "unchanged"
    for fingerprint in "23":
        assert translate_site(site, fingerprint=fingerprint)["c.txt"] == "kept"
    assert (site / "de/a.md").read_text() == "by a person"
    assert (site / "de/c.txt").read_text() == "corrected"


def test_output_created_during_the_run_is_kept(site):
    def translate_and_edit(sentences):
        (site / "de/c.txt").write_text("saved meanwhile")
        return sentences

    assert translate_site(site, translate_and_edit)["c.txt"] == "failed"
    translate_site(site, fingerprint="2")
    assert (site / "de/c.txt").read_text() == "saved meanwhile"


def test_malformed_file_does_not_stop_the_others(site, caplog):
    (site / "en/b.po").write_text('msgid "a"\nmsgstr')
    (site / "en/broken.md").symlink_to("missing")
    statuses = translate_site(site)
    assert (statuses["b.po"], statuses["broken.md"]) == ("failed", "failed")
    assert statuses["c.txt"] == "translated"
    assert "b.po, line 2" in caplog.text and not (site / "de/b.po").exists()


def test_interrupted_run_resumes(site, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    translate_site(site)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(directories, "write_document", raise_interrupt)
        translate_site(site, list, fingerprint="2")
    assert set(translate_site(site, list, fingerprint="2").values()) == {"translated"}


def test_output_inside_input_is_not_translated_again(site):
    translate_site(site, output="en/de")
    assert set(translate_site(site, output="en/de").values()) == {"unchanged"}


def test_format_selects_files(site):
    assert translate_site(site, format="lines") == {"c.txt": "translated"}
    assert translate_site(site, format="md") == {"a.md": "translated"}


@pytest.mark.parametrize("output", ["en", "en/a.md"])
def test_invalid_output_is_refused(site, output):
    with pytest.raises(AntiphonError, match="--output"):
        translate_site(site, output=output)


def test_heading_keeps_the_anchor_that_another_file_links_to(site):
    (site / "en/d.md").write_text("# Café & tea\n\n## Other\n")
    translate_site(site)
    links = '<a href="../../a.html#menu">x</a> <a href="https://example.org/#other">y</a>'
    (site / "en/deep/er/b.html").write_text(links)
    (site / "en/e.md").write_text("[x](d.md#caf%C3%A9--tea) [y](/d/#cafe-tea)\n")
    assert translate_site(site)["c.txt"] == "unchanged"
    assert (site / "de/a.md").read_text().startswith('# MENU<a id="menu"></a>\n')
    assert (site / "de/d.md").read_text() == (
        '# CAFÉ & TEA<a id="cafe-tea"></a><a id="café--tea"></a>\n\n## OTHER\n'
    )
    assert set(translate_site(site).values()) == {"unchanged"}
