import contextlib
import gzip
import io
import sys

import pytest
from documents.translators import translate_document, translate_to_uppercase

from antiphon.documents.translating import translate_file
from antiphon.errors import AntiphonError

LANGUAGES = ("en", "de")
SAMPLES = {
    "txt": "The café was shut and\nwe left.\n",
    "md": "# Café\n\n> It was shut and\n> we left.\n",
    "html": '<meta charset="UTF-8">\n<p>Café</p>\n',
    "po": 'msgid ""\nmsgstr ""\n"Language: de\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n\n'
    'msgid "Café"\nmsgstr ""\n',
    "xlf": '<?xml version="1.0" encoding="UTF-8"?>\n<xliff version="1.2"><file><body>\n'
    "<trans-unit>\n<source>Café</source></trans-unit></body></file></xliff>\n",
    "srt": "1\n00:00:01,000 --> 00:00:02,000\nCafé\n",
}


def translate_bytes(directory, name, data, **options):
    (directory / name).write_bytes(data)
    translate_file(
        directory / name, directory / "out", translate_to_uppercase, LANGUAGES, **options
    )
    return (directory / "out").read_bytes().decode()


@pytest.mark.parametrize("suffix", SAMPLES)
def test_line_endings_encodings_and_compression(suffix, tmp_path):
    text, name = SAMPLES[suffix], f"in.{suffix}"
    clean = translate_bytes(tmp_path, name, text.encode())
    assert "CAFÉ" in clean
    for newline in ("\r\n", "\r"):
        assert translate_bytes(
            tmp_path, name, text.replace("\n", newline).encode()
        ) == clean.replace("\n", newline)
    mixed = translate_bytes(tmp_path, name, text.replace("\n", "\r\n", 1).encode())
    assert mixed.replace("\r", "") == clean
    with_bom = clean if suffix == "po" else f"\ufeff{clean}"
    assert translate_bytes(tmp_path, name, text.encode("utf-8-sig")) == with_bom
    assert translate_bytes(tmp_path, name, text.encode("utf-16")) == with_bom
    assert translate_bytes(tmp_path, f"{name.upper()}.gz", gzip.compress(text.encode())) == clean
    assert translate_bytes(tmp_path, name, text.encode("cp1252"), encoding="windows-1252") == clean


@pytest.mark.parametrize("suffix", ["html", "po", "xlf"])
@pytest.mark.parametrize("actual", ["latin-1", "utf-8"])
def test_declared_encoding_is_used_and_updated(suffix, actual, tmp_path):
    data = SAMPLES[suffix].replace("UTF-8", "ISO-8859-1").encode(actual)
    assert translate_bytes(tmp_path, f"in.{suffix}", data) == translate_document(
        SAMPLES[suffix], suffix
    )


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("in.srt", b"ok\n\x80\n", r"in\.srt, line 2: .*--encoding"),
        ("in.txt", "a\nb".encode("utf-16-le"), r"in\.txt, line 1: .*--encoding"),
        ("in.po", b'msgid "a"\nmsgstr', r"in\.po, line 2:"),
        ("in.xyz", b"PK", r"in\.xyz has the unsupported suffix \.xyz.*--format"),
    ],
)
def test_error_names_file_and_preserves_output(name, data, message, tmp_path):
    (tmp_path / "out").write_text("existing")
    with pytest.raises(AntiphonError, match=message):
        translate_bytes(tmp_path, name, data)
    assert (tmp_path / "out").read_text() == "existing"
    assert len(list(tmp_path.iterdir())) == 2


def test_format_comes_from_argument_or_suffix(tmp_path):
    assert translate_bytes(tmp_path, "news.en", b"[a](b) `c`") == "[A](b) `c`"
    assert translate_bytes(tmp_path, "in.docx", b"    code", format="md") == "    code"
    with pytest.raises(AntiphonError, match="Unknown document format 'pdf'"):
        translate_document("", "pdf")


def test_standard_streams(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"It rained. We left.\n")))
    translate_file("-", "-", translate_to_uppercase, LANGUAGES)
    assert capsys.readouterr().out == "IT RAINED. WE LEFT.\n"


@pytest.mark.parametrize("format", ["text", "markdown", "html", "po", "srt"])
@pytest.mark.parametrize("text", ["", " \n\n"])
def test_empty_document_is_unchanged(format, text):
    assert translate_document(text, format) == text


def test_stdout_without_binary_buffer(tmp_path):
    (tmp_path / "in.txt").write_text("Café", encoding="utf-8")
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        translate_file(tmp_path / "in.txt", "-", translate_to_uppercase, LANGUAGES)
    assert stdout.getvalue() == "CAFÉ"


def test_compressed_output(tmp_path):
    (tmp_path / "in.txt").write_text("Café", encoding="utf-8")
    translate_file(tmp_path / "in.txt", tmp_path / "out.gz", translate_to_uppercase, LANGUAGES)
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == "CAFÉ"


def test_declared_encoding_is_used_for_stdin(monkeypatch, capsys):
    data = SAMPLES["html"].replace("UTF-8", "ISO-8859-1").encode("latin-1")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    translate_file("-", "-", translate_to_uppercase, LANGUAGES, "html")
    assert capsys.readouterr().out == translate_document(SAMPLES["html"], "html")


def test_unpaired_surrogate_reports_line():
    with pytest.raises(AntiphonError, match=r"line 2: .* surrogate"):
        translate_document("a\n\ud800", "text")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("output", None),
        ("translate", "runs/system"),
        ("translate", lambda sentences: [None]),
        ("translate", lambda sentences: "A"),
        ("languages", "de"),
        ("memory", {"Hi": "Hallo"}),
    ],
)
def test_wrong_argument_type_names_parameter(name, value, tmp_path):
    (path := tmp_path / "in.txt").write_text("Hi")
    arguments = {"input": path, "output": "-", "translate": list, "languages": LANGUAGES}
    with pytest.raises(AntiphonError, match=f"{name} must"):
        translate_file(**arguments | {name: value})
