import os
import signal
import sys
from pathlib import Path

import pytest

from antiphon.cli.build import print_build_summary
from antiphon.cli.outputs import check_output_file, print_summary
from antiphon.corpus.reading import write_pairs
from antiphon.errors import AntiphonError
from antiphon.workflow.cache import claim_cache_directory, remove_cache_directory

FILES = {"c.de": "ja\n", "c.en": "yes\n", "nbest": "0 ||| yes ||| a= 1 ||| 1\n", "w": "a= 1\n"}
COMMANDS = {
    "align c --from de --to en --output": ["c.de", "c.en"],
    "ngram c.en --output": ["c.en"],
    "select c.de --in-domain c.en --keep 1 --output": ["c.de", "c.en"],
    "tune nbest --reference c.en --to en --start w --out": ["nbest", "c.en", "w"],
    "rerank nbest --weights w --output": ["nbest", "w"],
    "rerank nbest --oracle c.en --output": ["c.en"],
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize("command", COMMANDS)
def test_input_is_not_overwritten(antiphon, tmp_path, command):
    for name in COMMANDS[command]:
        assert "would be overwritten" in antiphon(*command.split(), tmp_path / name).err
        assert (tmp_path / name).read_text() == FILES[name]


@pytest.mark.parametrize("command", COMMANDS)
def test_output_is_checked_before_reading_input(antiphon, tmp_path, command):
    for name in FILES:
        (tmp_path / name).write_bytes(b"\x80")
    assert "is a directory" in antiphon(*command.split(), tmp_path).err
    assert "Cannot write" in antiphon(*command.split(), "w/inside").err


def test_existing_output_is_replaced(antiphon, tmp_path):
    assert antiphon("rerank", "nbest", "--output", "w").code == 0
    assert (tmp_path / "w").read_text() == "yes\n"


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "name", ["memory.tmx", "de.po", "terms.XLSX", "a.xlf.gz", "model.json", "terms.csv", "en.json"]
)
def test_file_of_another_format_is_not_overwritten(antiphon, tmp_path, command, name):
    (tmp_path / name).write_text("existing")
    assert "another format" in antiphon(*command.split(), name).err
    assert (tmp_path / name).read_text() == "existing"


def test_redirected_streams_are_compared_with_files(monkeypatch, tmp_path):
    with (tmp_path / "c.en").open("r+") as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        monkeypatch.setattr(sys, "stdout", stream)
        for output, input_name in (("c.en", "-"), ("-", "c.en"), ("-", "-")):
            with pytest.raises(AntiphonError, match="is an input"):
                check_output_file(output, [input_name])


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("clean --out data/kept --skip alignment --skip language", "data/kept.en"),
        ("split --out data", "data/dev.en"),
    ],
)
def test_only_own_unedited_output_is_replaced(antiphon, tmp_path, command, output):
    pairs = [(f"Das ist Haus {index}.", f"This is house {index}.") for index in range(40)]
    for prefix in ("first", "second"):
        write_pairs(prefix, ("de", "en"), pairs)
    name, *flags = f"{command} --from de --to en".split()
    assert antiphon(name, "first", *flags).code == 0
    assert antiphon(name, "first", *flags).code == 0
    assert "same input" in antiphon(name, "second", *flags).err
    (tmp_path / output).write_text("edited\n")
    assert f"{output} exists" in antiphon(name, "first", *flags).err
    assert (tmp_path / output).read_text() == "edited\n"


def test_clean_does_not_overwrite_an_unrelated_corpus(antiphon, tmp_path):
    write_pairs("other", ("de", "en"), [("nein", "no")])
    assert antiphon("clean", "c", "--from", "de", "--to", "en", "--out", "other").code == 1
    assert (tmp_path / "other.en").read_text() == "no\n"


@pytest.mark.parametrize("name", ["report.html", "translations/notes.txt", "stages/run.json"])
def test_build_does_not_claim_existing_files(antiphon, tmp_path, name):
    (path := tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text("existing")
    result = antiphon("build", "--from", "de", "--to", "en", "--train", "c", "--out", "out")
    assert result.code == 1 and "another --out" in result.err.replace("Choose", "choose")
    assert [file for file in (tmp_path / "out").rglob("*") if file.is_file()] == [path]


def test_only_stages_of_a_marked_cache_are_deleted(tmp_path):
    (cache := tmp_path / "model.partial").mkdir()
    (cache / "read-me.txt").write_text("existing")
    with pytest.raises(AntiphonError, match="not a cache"):
        claim_cache_directory(cache)
    remove_cache_directory(cache)
    (cache / "read-me.txt").unlink()
    claim_cache_directory(cache)
    (cache / "read-0123456789ab.partial" / "output").mkdir(parents=True)
    (cache / "notes.txt").write_text("added")
    remove_cache_directory(cache)
    assert [path.name for path in cache.glob("[!.]*")] == ["notes.txt"]
    (cache / "notes.txt").unlink()
    remove_cache_directory(cache)
    assert not cache.exists()


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_removes_temporary_files(antiphon, tmp_path, monkeypatch, signal_number):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal_number))
    previous_handler = signal.signal(signal_number, signal.SIG_DFL)
    try:
        assert antiphon("rerank", "nbest", "--output", "out/best").code == 128 + signal_number
    finally:
        signal.signal(signal_number, previous_handler)
    assert not list((tmp_path / "out").iterdir())


def test_control_characters_are_escaped(antiphon, capsys):
    assert "Cannot read a\\x1b[2Jb" in antiphon("ngram", "a\x1b[2Jb").err
    print_summary(["\x1b]0;title\x07 \udcff\tü"])
    assert capsys.readouterr().out == "\\x1b]0;title\\x07 \\udcff\tü\n"


def test_non_utf8_output_directory_is_rejected(antiphon):
    result = antiphon("build", "--from", "de", "--to", "en", "--train", "c", "--out", "a\udcff")
    assert result.code == 1 and "not valid UTF-8" in result.err


@pytest.mark.parametrize(
    "command",
    [
        "ngram {}",
        "select {} --in-domain c.en --keep 1",
        "select c.en --in-domain {} --keep 1",
        "tune nbest --to en --out tuned --reference {}",
        "rerank nbest --oracle {}",
        "rescore nbest --feature a=model --source {}",
        "backtranslate model --out synthetic --input {}",
        "build --from de --to en --train c --out out --mono {}",
        "stats c.de,{} --from de --to en",
    ],
)
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.srt", "1\n"), ("a.txt", '# Title\nmsgid ""\nmsgstr ""\n'), ("a.data", '{\n "a": "b"}')],
)
def test_structured_file_is_not_read_as_lines(antiphon, tmp_path, command, name, text):
    (tmp_path / name).write_text(text)
    assert f"{name} is a structured file" in antiphon(*command.format(name).split()).err


def test_pdf_is_refused_before_the_system_is_loaded(antiphon, tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(b"%PDF-1.7\n")
    assert "a.pdf is a PDF file" in antiphon("translate", "missing", "--input", str(path)).err


def test_build_summary_quotes_the_command(capsys, monkeypatch):
    monkeypatch.setattr("antiphon.recipes.report.rendering.format_summary", lambda report: [])
    print_build_summary({}, Path("my run"))
    assert "antiphon translate 'my run/system'" in capsys.readouterr().out
