import gzip

import pytest

from antiphon.corpus.glossaries import read_glossary
from antiphon.errors import AntiphonError

TERMS = [("door", "Tür"), ("credit card", "Karte, golden"), ("Apple", "Apple")]
CSV_TEXT = 'door,Tür\ncredit card,"Karte, golden"\nApple,DNT\n'


def read_terms(tmp_path, data, **options):
    path = tmp_path / "terms.csv"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return list(read_glossary(path, ("en", "de"), **options))


@pytest.mark.parametrize(
    "data",
    [
        CSV_TEXT,
        CSV_TEXT.replace("\n", "\r\n").strip(),
        CSV_TEXT.replace("\n", "\r"),
        CSV_TEXT.encode("utf-8-sig"),
        CSV_TEXT.encode("utf-16"),
        gzip.compress(CSV_TEXT.encode()),
        "door\tTür\ncredit card\tKarte, golden\nApple\tApple\n",
        "sep=;\nsource;target\n door ;Tür\n;\ncredit card;Karte, golden\nApple;do not translate\n",
        'Ours,,\n\nGerman,Note,English\nTür,,door\n"Karte, golden",,credit card\nApple,,Apple',
        "Term\tTranslation\tDNT\ndoor\tTür\tno\ncredit card\tKarte, golden\nApple\t\tX",
        'en,fr,de\ndoor,porte,Tür\ncredit card,,"Karte, golden"\nApple,,DNT\nkey,clé,\n',
        'door,Tür\ncredit card,"Karte, golden"\nApple,,dnt\n',
    ],
)
def test_supported_layouts_give_same_terms(tmp_path, data):
    assert read_terms(tmp_path, data) == TERMS


def test_omegat_and_po_glossaries(tmp_path):
    assert read_terms(tmp_path, "door\tTür\0\ta note\ndoor\tTür\n") == TERMS[:1]
    (tmp_path / "terms.po").write_text(
        '#, c-format\nmsgid "door"\nmsgstr "Tür"\n', encoding="utf-8"
    )
    assert list(read_glossary(tmp_path / "terms.po", ("en", "de"))) == TERMS[:1]
    with pytest.raises(AntiphonError, match="Export it"):
        read_glossary(tmp_path / "terms.ods", ("en", "de"))


def test_non_utf8_file_requires_encoding(tmp_path):
    with pytest.raises(AntiphonError, match=r"line 1.*--encoding"):
        read_terms(tmp_path, CSV_TEXT.encode("cp1252"))
    assert read_terms(tmp_path, CSV_TEXT.encode("cp1252"), encoding="windows-1252") == TERMS


def test_row_without_target_is_logged(tmp_path, caplog):
    assert read_terms(tmp_path, "door,Tür\nkey,\n") == TERMS[:1]
    assert "from line 2" in caplog.text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "has no terms"),
        ("door\nkey\n", "one column"),
        ("en,fr\ndoor,porte\n", "line 1: the header"),
        ("en,do not translate\nWindows,yes\n", "line 1: the header"),
        ("English,French\ndoor,porte\n", "line 1: the header"),
        ("door,Tür\ncard,Karte, golden\nkey,Taste\n", "line 2: 3 cells"),
        ("en,de,dnt\ndoor,Tür,perhaps\n", "line 2.*'perhaps'"),
    ],
)
def test_ambiguous_file_is_rejected(tmp_path, data, message):
    with pytest.raises(AntiphonError, match=message):
        read_terms(tmp_path, data)
