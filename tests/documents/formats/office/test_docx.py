from io import BytesIO

import docx
import pytest
from documents.archives import read_parts
from documents.packages import (
    create_docx,
    create_part,
    list_package_inputs,
    query_part,
    read_part_content,
    translate_package,
)
from documents.translators import create_random_translator, create_scripted_translator

from antiphon.documents import Document, DocumentContext, get_format, translate_sentences


def create_run(text, properties=""):
    properties = properties and f"<w:rPr>{properties}</w:rPr>"
    return f"<w:r>{properties}<w:t>{text}</w:t></w:r>"


def create_marker(marker_type):
    return f'<w:r><w:fldChar w:fldCharType="{marker_type}"/></w:r>'


def create_field_start(instruction):
    code = f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    return create_marker("begin") + code + create_marker("separate")


def create_field(instruction, result):
    return create_field_start(instruction) + create_run(result) + create_marker("end")


def create_paragraph(*parts):
    """Create a paragraph in which each of `parts` that is not XML is a run."""
    return f"<w:p>{''.join(part if '<' in part else create_run(part) for part in parts)}</w:p>"


def translate_body(body, *outputs):
    result = translate_package(create_docx(body), "docx", create_scripted_translator(*outputs))
    return read_part_content(result.data, "main.xml")[len("<w:body>") : -len("</w:body>")]


BOLD = "<w:b/>"
DELETION = '<w:del w:id="1"><w:r><w:delText>old</w:delText></w:r></w:del>'
FOOTNOTE = '<w:r><w:footnoteReference w:id="2"/></w:r>'
BOOKMARK = '<w:bookmarkStart w:id="0"/>', '<w:bookmarkEnd w:id="0"/>'
NOISE = (
    '<w:proofErr w:type="spellStart"/><w:r w:rsidR="1"><w:rPr><w:rFonts w:hint="eastAsia"/>'
    '<w:noProof/><w:spacing w:val="-3"/><w:lang w:val="en-GB"/></w:rPr>'
    "<w:lastRenderedPageBreak/><w:t>ined</w:t></w:r>"
)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["It ra", NOISE, " here."], ["It rained here."]),
        (["Now ", create_run("save all changes", BOLD), "."], ["Now <g1>save all changes</g1>."]),
        ([create_run("It rained.", BOLD), " We left."], ["It rained.", "We left."]),
        ([create_run("Two", BOLD), " ", create_run("words", BOLD)], ["Two words"]),
        (["See ", create_field("REF a", "Table 1"), " now"], ["See <x1/> now"]),
        (["See ", create_field(" HYPERLINK u", "this"), " now"], ["See <g1>this</g1> now"]),
        (["See ", f"<w:hyperlink>{create_run('it', BOLD)}</w:hyperlink>"], ["See <g1>it</g1>"]),
        (
            ["A ", DELETION, f"<w:ins>{create_run('new')}</w:ins>", " car"],
            ["A <x1/><g2>new</g2> car"],
        ),
        (["A ", BOOKMARK[0], "red", BOOKMARK[1], " car"], ["A <g1>red</g1> car"]),
        (["A ", *BOOKMARK, "car"], ["A <x1/>car"]),
        (["It rained.", FOOTNOTE, " We left."], ["It rained.", "We left."]),
        (["<w:r><w:t>Name</w:t><w:tab/><w:t>Date</w:t></w:r>"], ["Name", "Date"]),
        ([create_marker("begin"), "Never closed"], ["Never closed"]),
    ],
)
def test_model_inputs(parts, expected):
    assert list_package_inputs(create_docx(create_paragraph(*parts)), "docx") == expected


def test_formatting_and_markup_move_with_their_words():
    field, link = create_field("PAGE", "3"), "<w:hyperlink>{}</w:hyperlink>".format
    source = create_paragraph(
        "<w:pPr><w:jc/></w:pPr>",
        *("On ", field, " a ", create_run("red", BOLD), DELETION, " "),
        link(create_run("car", "<w:u/>")),
    )
    assert translate_body(source, "Une <g4>auto</g4> <g2>rouge</g2><x3/> & <x1/>") == (
        create_paragraph(
            "<w:pPr><w:jc/></w:pPr>",
            *("Une ", link(create_run("auto", "<w:u/>")), " "),
            *(create_run("rouge", BOLD), DELETION, " &amp; ", field),
        )
    )


def test_field_across_paragraphs_is_translated_only_if_it_is_a_table_of_contents():
    def create_body(instruction, first, second):
        return create_paragraph(
            create_field_start(instruction), first, create_field("PAGEREF a", "iv")
        ) + create_paragraph(second, create_marker("end"))

    source = create_body("TOC", "Rain", "Snow") + create_body("BIBLIOGRAPHY", "Lee", "Kim")
    expected = create_body("TOC", "Regen", "Schnee") + create_body("BIBLIOGRAPHY", "Lee", "Kim")
    assert translate_body(source, "Regen<x1/>", "Schnee") == expected


def test_text_box_inside_a_translated_paragraph_is_translated():
    box = "<w:r><w:pict><w:txbxContent>{}</w:txbxContent></w:pict></w:r>".format
    source = create_paragraph(box(create_paragraph("Inner")), "Outer")
    expected = create_paragraph(box(create_paragraph("Innen")), "Außen")
    assert translate_body(source, "Außen", "Innen") == expected


def test_bound_content_control_is_not_translated():
    control = "<w:sdt><w:sdtPr>{}</w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>".format
    body = control("<w:dataBinding/>", create_paragraph("Bound"))
    body += create_paragraph("A ", control("", create_run("free")), " one")
    assert list_package_inputs(create_docx(body), "docx") == ["A <g1>free</g1> one"]


@pytest.mark.parametrize(
    ("target", "attribute", "expected"),
    [("de", "val", "de-DE"), ("pt_PT", "val", "pt-PT"), ("zh-Hant", "eastAsia", "zh-TW")],
)
def test_language_follows_the_target(target, attribute, expected):
    body = create_paragraph(create_run("Rain", '<w:lang w:val="en-US"/>'))
    data = create_docx(body, {"styles.xml": create_part("w:styles", "")})
    output = translate_package(data, "docx", languages=("en", target)).data
    for part_name in ("main.xml", "styles.xml"):
        assert query_part(output, part_name, f"//w:lang/@w:{attribute}") == [expected]


def test_right_to_left_target_sets_the_direction():
    data = create_docx(create_paragraph("<w:pPr><w:pStyle/><w:jc/></w:pPr>", "Rain"))
    output = translate_package(data, "docx", create_scripted_translator("مطر"), ("en", "ar")).data
    assert (
        '<w:pStyle/><w:bidi w:val="1"/><w:jc/></w:pPr><w:r><w:rPr><w:rtl w:val="1"/></w:rPr>'
        in read_part_content(output, "main.xml")
    )


@pytest.mark.parametrize("seed", range(20))
def test_random_translation_keeps_all_markup_in_a_valid_order(seed):
    body = create_paragraph(
        *("One ", BOOKMARK[0], create_run("two", BOLD), create_field("PAGE", "3"), " three "),
        *(create_field("HYPERLINK u", "four. Five"), BOOKMARK[1], DELETION, " six", FOOTNOTE),
    )
    translate = create_random_translator(seed, preserves_spans=seed % 2)
    output = translate_package(create_docx(body), "docx", translate).data
    xml = read_part_content(output, "main.xml")
    assert all(xml.count(item) == 1 for item in (create_field("PAGE", "3"), DELETION, FOOTNOTE))
    assert xml.index(BOOKMARK[0]) < xml.index(BOOKMARK[1])
    markers = query_part(output, "main.xml", "//@w:fldCharType")
    field = ["begin", "separate", "end"]
    assert markers in (field * 2, ["begin", "separate", *field, "end"])


def test_merge_can_be_repeated():
    data = create_docx(create_paragraph("A ", create_run("car", BOLD), FOOTNOTE))
    document = Document(data, get_format("docx"), DocumentContext("a.docx", ("en", "de")))
    first = translate_sentences([document], create_scripted_translator("<g1>Auto</g1> da"))
    expected = document.merge(first).data
    assert document.merge(translate_sentences([document], list)).data == data
    assert document.merge(first).data == expected


def test_python_docx_reads_all_stories():
    source = docx.Document()
    paragraph = source.add_paragraph("A ")
    paragraph.add_run("red").bold = True
    source.add_comment(paragraph.add_run(" car"), "Which one?")
    source.add_table(1, 1).cell(0, 0).text = "Cell"
    source.sections[0].header.paragraphs[0].text = "Header"
    source.save(buffer := BytesIO())
    output = translate_package(buffer.getvalue(), "docx").data
    result = docx.Document(BytesIO(output))
    runs = [(run.text, run.bold) for run in result.paragraphs[0].runs if run.text]
    assert runs == [("A ", None), ("RED", True), (" CAR", None)]
    assert [comment.text for comment in result.comments] == ["WHICH ONE?"]
    assert result.tables[0].cell(0, 0).text == "CELL"
    assert result.sections[0].header.paragraphs[0].text == "HEADER"
    part_name = "word/numbering.xml"
    assert read_parts(output)[part_name] == read_parts(buffer.getvalue())[part_name]
