import pytest

from antiphon.corpus.reading import read_pairs
from antiphon.errors import AntiphonError

SOURCE = """<srcset setid="t" srclang="any"><doc docid="a">
<hl><seg id="1"> A & B </seg></hl><seg id="2">a
b &amp;lt; 1 < 2</seg>
</doc></srcset>"""
REFERENCE = """<refset><DOC sysid="A" docid='a'>
<SEG id=1>X</SEG>
<seg id="2">Y</seg>
</DOC><DOC sysid="B" docid="a"><seg id="1">x</seg><seg id="2">y</seg></DOC></refset>"""


def read_with_reference(directory, reference):
    (directory / "t.de.sgm").write_text(SOURCE)
    (directory / "t.en.sgm").write_text(reference)
    return list(read_pairs(directory / "t", ("de", "en")))


def test_segments_are_paired_with_first_reference(tmp_path):
    assert read_with_reference(tmp_path, REFERENCE) == [("A & B", "X"), ("a b &lt; 1 < 2", "Y")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("<SEG id=1>X</SEG>", "", "line 2: segment 1 of document 'a' does not match segment 2"),
        ('<seg id="2">Y</seg>', "", "segment 2 of document 'a' is missing from"),
        ("</SEG>", "", r"t\.en\.sgm, line 2: <seg> and </seg>"),
    ],
)
def test_mismatched_segments_are_rejected(tmp_path, old, new, message):
    with pytest.raises(AntiphonError, match=message):
        read_with_reference(tmp_path, REFERENCE.replace(old, new))


def test_self_closing_segment_is_empty(tmp_path):
    pairs = read_with_reference(tmp_path, REFERENCE.replace("<SEG id=1>X</SEG>", '<seg id="1"/>'))
    assert [target for _, target in pairs] == ["", "Y"]


def test_file_without_segments_is_rejected(tmp_path):
    for language in ("de", "en"):
        (tmp_path / f"t.{language}.sgm").write_text("plain text\n")
    with pytest.raises(AntiphonError, match="has no <seg>"):
        list(read_pairs(tmp_path / "t", ("de", "en")))
