import pytest
from documents.archives import create_archive
from documents.packages import (
    create_docx,
    create_epub,
    create_odf,
    create_ooxml,
    create_xlsx,
    translate_package,
)
from documents.translators import translate_to_uppercase

from antiphon.documents import translate_file, translate_text
from antiphon.errors import AntiphonError

COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(100)
ODF_MANIFEST = {"META-INF/manifest.xml": "<manifest><entry><encryption-data/></entry></manifest>"}
EPUB_DRM = {"META-INF/encryption.xml": '<e><CipherReference URI="b/part%201.xhtml"/></e>'}
REFUSALS = {
    "a.pdf": (b"%PDF-1.7\n", "is a PDF file"),
    "pdf.docx": (b"%PDF-1.7\n", "is a PDF file"),
    "a.doc": (COMPOUND_FILE, r"Save it as \.docx"),
    "secret.xlsx": (COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
    "secret.odt": (create_odf("", ODF_MANIFEST), "is encrypted"),
    "secret.epub": (create_epub("", EPUB_DRM), "is encrypted"),
    "truncated.docx": (create_docx("")[:-9], "not a complete ZIP archive"),
    "checksum.odt": (create_odf("").replace(b"odf", b"fdo", 1), "mimetype: the data .* is corrupt"),
    "sheet.docx": (create_xlsx(""), "main.xml: a docx file has <document> here, not <workbook>"),
    "empty.pptx": (create_archive({"a": "b"}), "_rels/.rels: the part is missing"),
    "tags.docx": (create_docx("\n<w:p>"), r"main\.xml: not well-formed XML .*line 2, column 15"),
    "tags.epub": (create_epub("\n<!-- a"), r"b/part 1\.xhtml, line 2: .*unterminated"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusal_names_the_file_and_cause_and_leaves_no_output(tmp_path, name):
    data, message = REFUSALS[name]
    (path := tmp_path / name).write_bytes(data)
    with pytest.raises(AntiphonError, match=f"{name}.*{message}"):
        translate_file(path, tmp_path / f"out{path.suffix}", translate_to_uppercase, ("en", "de"))
    assert list(tmp_path.iterdir()) == [path]


def test_binary_format_is_refused_as_a_string():
    with pytest.raises(AntiphonError, match="call translate_file"):
        translate_text("Rain", "docx", list, ("en", "de"))


def test_external_entity_is_not_loaded(tmp_path):
    (path := tmp_path / "private.txt").write_text("private")
    doctype = f'<!DOCTYPE cmLst [<!ENTITY e SYSTEM "{path.as_uri()}">]>'
    part = f"{doctype}<cmLst><cm><text>A &e;</text></cm></cmLst>"
    result = translate_package(create_ooxml("presentation", "", {"a.xml": part}), "pptx")
    assert [translation.segment.text for translation in result.translations] == ["A "]
