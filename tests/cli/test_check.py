"""`antiphon check`, and the `--report` of `translate`."""

import json
import subprocess
import sys

import lxml.html
import pytest
from fixtures import LANGUAGES, save_random_model

EN_DE = "--from", "en", "--to", "de"
SCRIPT = '<script>alert("x")</script>'
XLIFF = """<xliff version="1.2"><file source-language="{}" target-language="{}"><body>
<trans-unit id="save" maxwidth="1" size-unit="char"><source>{}</source>{}</trans-unit>
</body></file></xliff>"""
PO = """msgid ""
msgstr "Language: de\\nPlural-Forms: nplurals=2; plural=n != 1;\\n"

msgid "It takes 5 days."
msgstr "Es dauert 6 Tage."

msgid "Not translated yet"
msgstr ""

msgid "One file"
msgid_plural "%d files"
msgstr[0] "%d Datei"
msgstr[1] "%d Dateien"
"""


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.en").write_text(f"Good morning.\nI have 2 cats.\nType {SCRIPT} now\n")
    (tmp_path / "c.de").write_text(f"Guten Morgen.\nIch habe 3 Katzen.\nTippe {SCRIPT} ein\n")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_random_model(tmp_path_factory.mktemp("check") / "model")


def test_finding_is_printed_and_sets_the_exit_status(antiphon):
    result = antiphon("check", "c", *EN_DE)
    message = "the number 2 is missing; the translation has 3"
    assert result.lines == [f"c.de:2: number: {message}: 'I have 2 cats.'"]
    assert (result.code, result.err) == (1, "3 segments, 1 to review (1 number).\n")
    result = antiphon("check", "c.en,c.de", *EN_DE, "--ignore", "number")
    assert (result.code, result.out, result.err) == (0, "", "3 segments, 0 to review.\n")


def test_protected_pattern_is_required(antiphon, tmp_path):
    (tmp_path / "c.en").write_text("Hello ~user~\nGoodbye ~user~\n")
    (tmp_path / "c.de").write_text("Hallo ~user~\nAuf Wiedersehen ~Nutzer~\n")
    assert antiphon("check", "c", *EN_DE).code == 0
    assert antiphon("check", "c", *EN_DE, "--protect", r"~\w+~").lines == [
        "c.de:2: placeholder: ~user~ is missing: 'Goodbye ~user~'",
        "c.de:2: placeholder: ~Nutzer~ is not in the source: 'Goodbye ~user~'",
    ]


def test_check_does_not_import_torch():
    code = "import sys; sys.modules['torch'] = None; from antiphon.cli.main import main; main()"
    command = [sys.executable, "-c", code, "check", "c", *EN_DE, "--ignore", "number"]
    subprocess.run(command, check=True)


def test_json_report_is_in_input_order_and_replaces_only_a_report(antiphon, tmp_path):
    for _ in range(2):
        antiphon("check", "c", *EN_DE, "--report", "r.json")
    entries = json.loads((tmp_path / "r.json").read_text())
    assert [(entry["file"], entry["id"], len(entry["warnings"])) for entry in entries] == [
        ("c.de", "1", 0),
        ("c.de", "2", 1),
        ("c.de", "3", 0),
    ]
    assert entries[1]["warnings"][0].keys() == {"code", "message"}
    (tmp_path / "de.json").write_text('{"a": "b"}')
    assert "is not a report" in antiphon("check", "c", *EN_DE, "--report", "de.json").err
    assert (tmp_path / "de.json").read_text() == '{"a": "b"}'


def test_html_report_is_worst_first_and_escapes_text(antiphon, tmp_path):
    antiphon("check", "c", *EN_DE, "--report", "r.html")
    page = lxml.html.parse(tmp_path / "r.html")
    sources = page.xpath("//p[@lang='en']/text()")
    assert sources == ["I have 2 cats.", "Good morning.", f"Type {SCRIPT} now"]
    assert not page.xpath("//script")


def test_catalog_findings_have_line_numbers(antiphon, tmp_path):
    (tmp_path / "de.po").write_text(PO)
    (tmp_path / "de.xlf").write_text(XLIFF.format("en", "de", "Save", "<target>Sichern</target>"))
    result = antiphon("check", "de.po", "de.xlf", *EN_DE)
    findings = [line.split(": ")[:2] for line in result.lines]
    assert findings == [["de.po:4", "number"], ["de.xlf:2", "length"]]
    assert "does not match" in antiphon("check", "de.po", "--from", "en", "--to", "fr").err


def test_glossary_is_checked(antiphon, tmp_path):
    (tmp_path / "terms.csv").write_text("en,de\nmorning,Vormittag\n")
    assert "c.de:1: term:" in antiphon("check", "c", *EN_DE, "--glossary", "terms.csv").out


def test_model_adds_confidence(antiphon, model, tmp_path):
    (tmp_path / "toy.tsv").write_text("ka mi\tred cat\nka\tred\n")
    languages = "--from", LANGUAGES[0], "--to", LANGUAGES[1]
    antiphon("check", "toy.tsv", *languages, "--model", model, "--report", "r.json")
    first, second = (item["confidence"] for item in json.loads((tmp_path / "r.json").read_text()))
    assert 0 < first < 1 and 0 < second < 1 and first != second
    result = antiphon("check", "c", *EN_DE, "--model", model, "--report", "r.json")
    assert "--model translates" in result.err


def test_translate_reports_lines(antiphon, model, tmp_path):
    result = antiphon("translate", model, "--report", "r.json", stdin="ka mi\n\nto su\n")
    entries = json.loads((tmp_path / "r.json").read_text())
    assert [(entry["id"], entry["translation"]) for entry in entries] == [
        ("1", result.lines[0]),
        ("3", result.lines[2]),
    ]
    assert all(0 <= entry["confidence"] < 1 for entry in entries)
    assert result.err.splitlines()[-1].startswith("2 segments, ")


def test_translate_reports_a_document_with_its_length_limit(antiphon, model, tmp_path):
    (tmp_path / "in.xlf").write_text(XLIFF.format(*LANGUAGES, "ka mi", ""))
    files = "--input", "in.xlf", "--output", "out.xlf", "--report", "r.json"
    assert antiphon("translate", model, "--document", *files).code == 0
    [entry] = json.loads((tmp_path / "r.json").read_text())
    assert (entry["file"], entry["id"], entry["source"]) == ("in.xlf", "save", "ka mi")
    assert "length" in [warning["code"] for warning in entry["warnings"]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--report", "r.txt"], "must end in .json or .html"),
        (["--ignore", "numbers"], "expected one of number, unit"),
        (["--model", "m"], "requires --report"),
    ],
)
def test_invalid_option_is_rejected(antiphon, flags, message):
    assert message in antiphon("check", "c", *EN_DE, *flags).err
