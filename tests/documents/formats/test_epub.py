from documents.archives import read_parts
from documents.packages import create_epub, query_part, translate_package


def test_chapters_contents_and_title_are_translated_and_relabeled():
    data = create_epub("<p>A <i>caf&#233;</i></p>", {"a/cover.png": "image"})
    output = translate_package(data, "epub").data
    parts = read_parts(output)
    assert parts["b/part 1.xhtml"].decode() == (
        '<html xml:lang="de"><head></head><body><p>A <i>CAFÉ</i></p></body></html>'
    )
    assert query_part(output, "a/book.opf", "metadata/*/text()") == ["RAIN", "Ann Lee", "de"]
    assert query_part(output, "a/toc.ncx", "//@xml:lang | //text()") == ["de", "FIRST PART"]
    assert list(parts) == list(read_parts(data))
    assert parts["a/cover.png"] == b"image"


def test_obfuscated_font_is_not_mistaken_for_drm():
    encryption = '<encryption><CipherReference URI="a/font.otf"/></encryption>'
    data = create_epub("<p>Snow</p>", {"META-INF/encryption.xml": encryption})
    assert b"SNOW" in read_parts(translate_package(data, "epub").data)["b/part 1.xhtml"]
