"""Minimal Office and EPUB files around a fragment of XML, and their translation."""

from documents.archives import create_archive, read_parts
from documents.translators import RecordingTranslator, translate_to_uppercase
from lxml import etree

from antiphon.documents import Document, DocumentContext, get_format, translate_sentences

_OOXML = "http://schemas.openxmlformats.org"
_ODF = "urn:oasis:names:tc:opendocument:xmlns"
NAMESPACES = {
    "w": f"{_OOXML}/wordprocessingml/2006/main",
    "a": f"{_OOXML}/drawingml/2006/main",
    "c": f"{_OOXML}/drawingml/2006/chart",
    "p": f"{_OOXML}/presentationml/2006/main",
    "x": f"{_OOXML}/spreadsheetml/2006/main",
    "fo": f"{_ODF}:xsl-fo-compatible:1.0",
    "ooo": "http://openoffice.org/2009/office",
    "dc": "http://purl.org/dc/elements/1.1/",
    **{name: f"{_ODF}:{name}:1.0" for name in ("office", "style", "table", "text")},
}
_DECLARATIONS = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())


def create_part(root_name, content):
    return f"<{root_name} {_DECLARATIONS}>{content}</{root_name}>"


def create_ooxml(root_name, content, other_parts=None):
    relationships = (
        f'<Relationships><Relationship Type="{_OOXML}/officeDocument" Target="/main.xml"/>'
        "</Relationships>"
    )
    parts = {"_rels/.rels": relationships, "main.xml": create_part(root_name, content)}
    return create_archive(parts | (other_parts or {}))


def create_docx(body, other_parts=None):
    return create_ooxml("w:document", f"<w:body>{body}</w:body>", other_parts)


def create_pptx(content, other_parts=None):
    return create_ooxml("p:presentation", content, other_parts)


def create_xlsx(content, other_parts=None):
    sheet = {"sheet.xml": create_part("x:worksheet", content)}
    return create_ooxml("x:workbook", "<x:calcPr/>", sheet | (other_parts or {}))


def create_odf(content, other_parts=None):
    parts = {"mimetype": "odf", "content.xml": create_part("office:document-content", content)}
    return create_archive(parts | (other_parts or {}))


def create_epub(body, other_parts=None):
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="a/book.opf"/></container>',
        "a/book.opf": create_part(
            "package",
            "<metadata><dc:title>Rain</dc:title><dc:creator>Ann Lee</dc:creator>"
            "<dc:language>en</dc:language></metadata><manifest>"
            '<item id="1" href="../b/part%201.xhtml" media-type="application/xhtml+xml"/>'
            '<item id="2" href="toc.ncx" media-type="application/x-dtbncx+xml"/></manifest>'
            '<spine><itemref idref="1"/></spine>',
        ),
        "a/toc.ncx": '<!DOCTYPE ncx SYSTEM "ncx.dtd"><ncx xml:lang="en"><navMap><navLabel>'
        "<text>First part</text></navLabel></navMap></ncx>",
        "b/part 1.xhtml": f'<html xml:lang="en"><head></head><body>{body}</body></html>',
    }
    return create_archive(parts | (other_parts or {}))


def translate_package(data, format, translate=translate_to_uppercase, languages=("en", "de")):
    document = Document(data, get_format(format), DocumentContext(f"a.{format}", languages))
    return document.merge(translate_sentences([document], translate))


def list_package_inputs(data, format):
    recorder = RecordingTranslator()
    translate_package(data, format, recorder)
    return [sentence for call in recorder.calls for sentence in call]


def query_part(data, part_name, xpath):
    return etree.fromstring(read_parts(data)[part_name]).xpath(xpath, namespaces=NAMESPACES)


def read_part_content(data, part_name):
    """Return the XML inside the root of a part, without `xml:space`."""
    xml = read_parts(data)[part_name].decode().replace(' xml:space="preserve"', "")
    return xml.rpartition(f"{_DECLARATIONS}>")[2].rpartition("</")[0]
