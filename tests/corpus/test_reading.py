import gzip
import logging

import pytest

from antiphon.corpus.reading import list_corpus_files, read_pairs, write_pairs
from antiphon.errors import AntiphonError

ZH_EN = ("zh", "en")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write_files(tmp_path):
    def write(files):
        for name, text in files.items():
            data = text.encode() if isinstance(text, str) else text
            (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)

    return write


@pytest.mark.parametrize(
    ("source", "target", "name"),
    [
        ("c.zh", "c.en", "c"),
        ("c.ZH", "c.en-US.gz", "c"),
        ("c.zh_CN.txt", "c.eng", "c"),
        ("c.zh-en.zh", "c.zh-en.en", "c.zh-en"),
        ("one", "two.gz", "one,two.gz"),
        ("a,b.zh", "a,b.en", "a,b"),
        ("a,1", "a,2", "a,1,a,2"),
    ],
)
def test_corpus_name_resolves_to_two_files(write_files, source, target, name):
    write_files({source: "一\n", target: "one\n", "c.docid": "7\n"})
    assert [path.name for path in list_corpus_files(name, ZH_EN)] == [source, target]
    assert list(read_pairs(name, ZH_EN)) == [("一", "one")]


@pytest.mark.parametrize(
    "content",
    ["a\r\nb\r\n", "a\nb", "\ufeffa\n\ufeffb\n", "a\nb\n".encode("utf-16"), "a\nb\n\n \n"],
)
def test_line_endings_and_byte_order_marks(write_files, content):
    write_files({"c.zh": content, "c.en": "x\ny\n"})
    assert list(read_pairs("c", ZH_EN)) == [("a", "x"), ("b", "y")]


@pytest.mark.parametrize("separator", "\r\t\u2028\u2029\x85\x0c\x1c")
def test_only_lf_terminates_line(write_files, separator):
    write_files({"c.zh": f"a{separator}b\n\nc\n", "c.en": "x\ny\nz\n"})
    assert list(read_pairs("c", ZH_EN)) == [("a b", "x"), ("", "y"), ("c", "z")]


@pytest.mark.parametrize(
    ("name", "languages", "message"),
    [
        ("c", ZH_EN, "c.zh has 2,000 lines but c.en has 1,999"),
        ("c.en", ZH_EN, "one side of a corpus. Use the prefix of both: c$"),
        ("c", ("en", "EN"), "both en"),
        ("c", ("de", "en"), "There is c.en but no c.de"),
        ("c", ("pt", "en"), "Both c.pt-BR and c.pt-PT"),
        ("d", ZH_EN, "no file d, and no d.zh and d.en"),
        ("c.zh,d.en", ZH_EN, "no file 'd.en'"),
        ("c.zh,c.zh", ZH_EN, "both the source and the target"),
        (".", ZH_EN, "is a directory"),
        ("t.tsv,c.en", ZH_EN, "pass it alone"),
        ("t.tsv#1", ZH_EN, "two different columns"),
        ("t.xlsx", ZH_EN, "save it as CSV"),
        ("c.pt-BR", ZH_EN, "has one column"),
    ],
)
def test_invalid_corpus_name_is_rejected(write_files, name, languages, message):
    write_files({"c.zh": "a\n" * 2000, "c.en": "x\n" * 1999, "c.pt-BR": "Sim, é.\n", "c.pt-PT": ""})
    write_files({"t.tsv": "", "t.xlsx": ""})
    with pytest.raises(AntiphonError, match=message):
        list(read_pairs(name, languages))


def test_non_utf8_file_requires_encoding(write_files):
    write_files({"c.tsv": "zh\ten\n你好\tHello\n".encode("gb18030")})
    with pytest.raises(AntiphonError, match=r"c\.tsv, line 2.*--encoding"):
        list(read_pairs("c.tsv", ZH_EN))
    assert list(read_pairs("c.tsv", ZH_EN, "gb18030")) == [("你好", "Hello")]


def test_skipped_records_are_logged_once(write_files, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("antiphon"), "propagate", True)
    caplog.set_level(logging.INFO, "antiphon")
    write_files({"counted.csv.gz": "Export\nzh,en\n\n一,one\n,\nzh,en\n"})
    for _ in range(2):
        assert list(read_pairs("counted.csv.gz", ZH_EN)) == [("一", "one")]
    assert caplog.messages == [
        "counted.csv.gz: skipped empty rows: 2, from line 3; title rows: 1, from line 1; "
        "repeated headers: 1, from line 6."
    ]


def test_write_pairs_replaces_embedded_newlines():
    assert write_pairs("out", ZH_EN, [("a\nb", "x"), ("", "y")]) == 2
    assert list(read_pairs("out", ZH_EN)) == [("a b", "x"), ("", "y")]
