"""`translate` with pipes, and with files that contain human translations."""

import gzip
import io
import json
import os
import select
import sys
import threading

import pytest
from fixtures import save_random_model

from antiphon.cli.main import main

TRANSLATED_PO = 'msgid ""\nmsgstr "Language: yy\\n"\n\nmsgid "ka"\nmsgstr "by a translator"\n'


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_random_model(tmp_path_factory.mktemp("translate") / "model")


def test_pipe_is_translated_line_by_line(model, antiphon, monkeypatch):
    lines = [b"\n", b"ka mi\n", b"12\n", b"to su ne\n"]
    expected = antiphon("translate", model, stdin=b"".join(lines)).out
    (stdin_read, stdin_write), (stdout_read, stdout_write) = os.pipe(), os.pipe()
    with os.fdopen(stdin_read, "rb") as source, os.fdopen(stdout_write, "wb") as sink:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(sink))
        command = threading.Thread(target=main, args=[["translate", str(model)]])
        command.start()
        actual = []
        try:
            for line in lines:
                os.write(stdin_write, line)
                assert select.select([stdout_read], [], [], 60)[0], f"no output for {line}"
                actual.append(os.read(stdout_read, 10_000).decode())
        finally:
            os.close(stdin_write)
            command.join()
            os.close(stdout_read)
            monkeypatch.undo()
    assert actual == expected.splitlines(keepends=True)


@pytest.mark.parametrize("name", ["yy.po", "yy.XLF"])
@pytest.mark.parametrize("flags", [[], ["--document"]])
def test_file_with_human_translations_is_not_overwritten(model, antiphon, tmp_path, name, flags):
    (template := tmp_path / "x.pot").write_text('msgid "ka"\nmsgstr ""\n')
    (output := tmp_path / name).write_text(TRANSLATED_PO)
    result = antiphon("translate", model, "--input", template, "--output", output, *flags)
    assert result.code == 1 and "would lose the translations" in result.err
    assert output.read_text() == TRANSLATED_PO


def test_protected_patterns_and_tabs_are_copied(model, antiphon):
    options = "--protect", "ka mi", "--protect", r"t\w{1,2}"
    assert antiphon("translate", model, *options, stdin="ka mi\tto\n").out == "ka mi\tto\n"


def test_catalog_is_translated_in_place(model, antiphon, tmp_path):
    (path := tmp_path / "yy.po").write_text(f'{TRANSLATED_PO}\nmsgid "mi to"\nmsgstr ""\n')
    assert antiphon("translate", model, "--document", "--input", path, "--output", path).code == 0
    assert "by a translator" in path.read_text() and not path.read_text().endswith('msgstr ""\n')


def test_compressed_catalog_is_translated_in_place(model, antiphon, tmp_path):
    (path := tmp_path / "yy.po.gz").write_bytes(gzip.compress(b'msgid "mi to"\nmsgstr ""\n'))
    result = antiphon(
        "translate", model, "--document", "--fuzzy", "--input", path, "--output", path
    )
    assert result.code == 0 and "1 by machine" in result.err
    assert b'#, fuzzy\nmsgid "mi to"' in gzip.decompress(path.read_bytes())


@pytest.mark.parametrize("flags", [[], ["--document"]])
def test_memory_matches_are_reused(model, antiphon, tmp_path, flags):
    (memory := tmp_path / "memory.po").write_text(TRANSLATED_PO)
    without_memory = antiphon("translate", model, *flags, stdin="ka\n\nmi to\n").lines
    result = antiphon("translate", model, *flags, "--memory", memory, stdin="ka\n\nmi to\n")
    assert result.lines == ["by a translator", *without_memory[1:]] != without_memory


def test_memory_cannot_be_output_or_combined_with_nbest(model, antiphon, tmp_path):
    (memory := tmp_path / "memory.tsv").write_text("ka\tred\n")
    assert "is an input" in antiphon("translate", model, "--memory", memory, "--output", memory).err
    assert "--nbest" in antiphon("translate", model, "--memory", memory, "--nbest", 2).err


def test_encoding_applies_to_all_files_without_bom(model, antiphon, tmp_path):
    (terms := tmp_path / "terms.csv").write_bytes("café,Küche\n".encode("cp1252"))
    arguments = "--glossary", terms, "--input", tmp_path / "in", "--encoding", "windows-1252"
    for encoding in ("cp1252", "utf-8-sig"):
        (tmp_path / "in").write_bytes("ka café\n".encode(encoding))
        assert "Küche" in antiphon("translate", model, *arguments).out


def test_report_offers_near_matches(model, antiphon, tmp_path):
    (memory := tmp_path / "memory.tsv").write_text("source\ttarget\nka mi to su\tapproved\n")
    flags = "--memory", memory, "--report", tmp_path / "report.json"
    result = antiphon("translate", model, *flags, stdin="ka mi to su…\nka mi to ne\n")
    assert result.lines[0] == "approved…" and "approved" not in result.lines[1]
    repaired, similar = json.loads((tmp_path / "report.json").read_text())
    assert repaired["suggestions"] == []
    assert similar["suggestions"] == [
        {"source": "ka mi to su", "translation": "approved", "similarity": pytest.approx(9 / 11)}
    ]


def test_suffix_selects_the_format(model, antiphon, tmp_path):
    (path := tmp_path / "x.pot").write_text('msgid "ka"\nmsgstr ""\n')
    assert 'msgid "ka"' in antiphon("translate", model, "--input", path).lines
    assert len(antiphon("translate", model, "--input", path, "--format", "lines").lines) == 2
    assert (
        'msgid "ka"' in antiphon("translate", model, "--format", "po", stdin=path.read_text()).out
    )


@pytest.mark.parametrize("name", ["x.tmx", "messages"])
def test_structured_file_without_a_format_is_refused(model, antiphon, tmp_path, name):
    (path := tmp_path / name).write_text('<?xml version="1.0"?><tmx/>')
    result = antiphon("translate", model, "--input", path)
    assert result.code == 1 and "--format" in result.err


def test_directory_rerun_follows_the_glossary_and_options(model, antiphon, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.md").write_text("ka mi\n")
    (terms := tmp_path / "terms.csv").write_text("ka,red\n")
    arguments = "translate", model, "--input", tmp_path / "in", "--output", tmp_path / "out"
    arguments += "--glossary", terms, "--report", (report := tmp_path / "report.json")
    assert "1 translated" in antiphon(*arguments).err
    first_report = report.read_text()
    assert "1 unchanged" in antiphon(*arguments).err
    assert '"file": "a.md"' in first_report == report.read_text()
    terms.write_text("ka,blue\n")
    assert "1 translated" in antiphon(*arguments).err
    (tmp_path / "in/0.srt").write_text("no timing\n")
    result = antiphon(*arguments, "--beam", 2)
    assert result.code == 1 and "1 translated" in result.err and "0.srt, line 1" in result.err
