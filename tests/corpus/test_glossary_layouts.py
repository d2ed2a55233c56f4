import zipfile

import openpyxl
import pytest

from antiphon.corpus.glossaries import read_glossary
from antiphon.corpus.glossary_formats import workbooks
from antiphon.errors import AntiphonError

HISTORY = ("history", "Chronik")
FORBIDDEN = ("history", "Historie")
TBX_2 = """<?xml version="1.0"?><!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd">
<martif type="TBX"><martifHeader/><text><body>
<termEntry><langSet xml:lang="en-US"><tig><term>history</term></tig></langSet>
<langSet xml:lang="de"><tig><term>Historie</term>
<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig>
<ntig><termGrp><term>Verlauf</term><termNote type="partOfSpeech">noun</termNote></termGrp></ntig>
<tig><term>Chronik</term><termNote type="normativeAuthorization">preferredTerm</termNote></tig>
</langSet></termEntry>
<termEntry><langSet xml:lang="en"><tig><term>key</term></tig></langSet></termEntry>
</body></text></martif>"""
TBX_3 = """<tbx xmlns="urn:iso:std:iso:30042:ed-2" xmlns:min="http://www.tbxinfo.net/ns/min">
<text><body><conceptEntry id="1"><langSec xml:lang="de">
<termSec><term>Chronik</term></termSec><termSec><term>Verlauf</term></termSec>
<termSec><term>Historie</term><min:administrativeStatus>supersededTerm-admn-sts
</min:administrativeStatus></termSec></langSec>
<langSec xml:lang="en"><termSec><term>history</term></termSec></langSec>
</conceptEntry></body></text></tbx>"""


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="terms.csv", languages=("en", "de")):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_glossary(tmp_path / name, languages)

    return write_and_read


def write_workbook(path, sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Hidden" else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "history,Chronik,EN,DE\n",
        "Our terms\n\nhistory,Chronik,EN,DE\n",
        "EN,DE,history,Chronik\nEN,FR,history,historique\n",
        "en,de,note,status\nhistory,Chronik,,\n",
        "id,note,en,de\n1,,history,Chronik\n",
        "history,historique,EN,FR\nhistory,Chronik,en,de\nChronik,log,DE,EN\n",
        "source,target,source_lang,target_lang\nhistory,Chronik,en,de\nhistory,historique,en,fr\n",
        "en,de\nhistory (n.),Chronik (f.)\n",
        "en,de,status\nhistory,Chronik,Approved\nhistory,Geschichte,draft\n",
        "source,target,fuzzy\nhistory,Chronik,False\nhistory,Geschichte,True\n",
        'en,de,note\nhistory,Chronik,"In a browser,\nnot at school"\n',
    ],
)
def test_layout_gives_one_term(read, text):
    assert list(read(text)) == [HISTORY]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "source,target,flags\nhistory,Historie,forbidden\nhistory,Chronik; Verlauf,"),
        ("a.csv", "history,Historie,deprecated\nhistory,Verlauf\nhistory,Chronik,preferred"),
        (
            "a.csv",
            "Term [en],Status [en],Term [de],Status [de]\nhistory,,Historie,not recommended\n"
            "history,obsolete,Verlauf,admitted\nhistory,,Chronik,preferred\n",
        ),
        (
            "a.tsv",
            "en\tforbidden\tde\tforbidden\nhistory\tno\tHistorie\tyes\n"
            "history\tyes\tChronik | Verlauf\tno\n",
        ),
        (
            "a.po",
            '#, forbidden\nmsgid "history"\nmsgstr "Historie"\n\nmsgctxt "a"\nmsgid "history"\n'
            'msgstr "Chronik"\n\nmsgctxt "b"\nmsgid "history"\nmsgstr "Verlauf"\n',
        ),
        ("a.tbx", TBX_2),
        ("a.xml", TBX_3),
    ],
    ids=range(7),
)
def test_status_orders_and_forbids_targets(read, name, text):
    glossary = read(text, name)
    assert list(glossary) == [HISTORY, ("history", "Verlauf")]
    assert list(glossary.forbidden) == [FORBIDDEN]


def test_glossary_may_have_only_forbidden_terms(read):
    glossary = read('source,target,flags\nhistory,Historie,"terminology, forbidden"\n')
    assert (list(glossary), list(glossary.forbidden)) == ([], [FORBIDDEN])


@pytest.mark.parametrize(
    "text",
    [
        "en,de,whole string only\nOn,Ein,yes\nhistory,Chronik,no\n",
        "en,de,flags\nOn,Ein,whole-string\nhistory,Chronik,\n",
        "On,Ein,whole string\nhistory,Chronik\n",
    ],
)
def test_whole_string_mark(read, text):
    glossary = read(text)
    assert (list(glossary), list(glossary.whole_string)) == ([HISTORY], [("On", "Ein")])


def test_punctuation_that_belongs_to_terms_is_kept(read):
    pairs = [
        ("file(s)", "Datei(en)"),
        ("R and D", "F&amp;E"),
        ("a; b", "c; d"),
        ("EU", "Union (EU)"),
    ]
    assert list(read("".join(f"{source}\t{target}\n" for source, target in pairs))) == pairs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("en,de,status\nhistory,Chronik,perhaps\n", "line 2: unknown term status 'perhaps'"),
        ("history,historique,EN,FR\n", "no terms from en to de"),
        ('a,b\n"c,d\ne",f\n', "line 2.*line 3.*stray quotation"),
        ('en,de,note\na,b,"x\n' + "c,d,\n" * 9 + 'e,f,5"\n', "line 2.*line 12.*stray quotation"),
        ('a,b\n"c,d\n' + "e,f\n" * 50_000 + 'g",h\n', "line 2.*stray quotation"),
    ],
    ids=range(5),
)
def test_ambiguous_table_is_rejected(read, text, message):
    with pytest.raises(AntiphonError, match=message):
        read(text)


def test_tbx_without_the_languages_is_rejected(read):
    with pytest.raises(AntiphonError, match="has text in de, en, but no pair of en and fr"):
        read(TBX_3, "a.tbx", ("en", "fr"))


def test_workbook_sheets_with_a_header_are_read(tmp_path):
    sheets = {
        "About": [["Read this first", "Version 2"]],
        "Terms": [["Our terms"], [], [None, "German", "English"], [1, "Chronik ", "history"]],
        "Other": [["en", "de", "status"], [*FORBIDDEN, "forbidden"], [360, "DNT"]],
        "Hidden": [["en", "de"], ["old", "alt"]],
    }
    glossary = read_glossary(write_workbook(tmp_path / "a.xlsx", sheets), ("en", "de"))
    assert (list(glossary), list(glossary.forbidden)) == ([HISTORY, ("360", "360")], [FORBIDDEN])


def test_only_sheet_needs_no_header(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", {"Sheet": [[*HISTORY, "a note"]]})
    assert list(read_glossary(path, ("en", "de"))) == [HISTORY]


def test_invalid_workbook_is_rejected(tmp_path, monkeypatch):
    path = write_workbook(tmp_path / "a.xlsx", {"Terms": [["en", "de", "dnt"], [*HISTORY, "?"]]})
    with pytest.raises(AntiphonError, match=r"a\.xlsx, sheet 'Terms', line 2"):
        read_glossary(path, ("en", "de"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("other.xml", "x" * 100)
    with pytest.raises(AntiphonError, match="not a readable XLSX"):
        read_glossary(path, ("en", "de"))
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 99)
    with pytest.raises(AntiphonError, match="unpacks to over 99 bytes"):
        read_glossary(path, ("en", "de"))
