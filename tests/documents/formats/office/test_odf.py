import pytest
from documents.packages import (
    create_odf,
    create_part,
    list_package_inputs,
    query_part,
    read_part_content,
    translate_package,
)
from documents.translators import create_scripted_translator

STYLES = (
    '<office:automatic-styles><style:style style:name="T1" style:family="text">'
    '<style:text-properties ooo:rsid="1"/></style:style>'
    '<style:style style:name="T2" style:family="text">'
    '<style:text-properties fo:font-weight="bold"/></style:style></office:automatic-styles>'
)
create_span = '<text:span text:style-name="{}">{}</text:span>'.format
create_note = (
    "<text:note><text:note-citation>a</text:note-citation>"
    "<text:note-body><text:p>{}</text:p></text:note-body></text:note>"
).format


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"\n It ra{create_span('T1', 'ined')}<text:s/>here.", ["It rained here."]),
        (f"A {create_span('T2', 'red')} car", ["A <g1>red</g1> car"]),
        (f"A <text:a>{create_span('T2', 'red')}</text:a> car", ["A <g1>red</g1> car"]),
        ("On <text:date>May 1</text:date> only", ["On <x1/> only"]),
        (f"It rained.{create_note('Hard')} We left.", ["It rained.", "We left.", "Hard"]),
        ("Name<text:tab/>Date", ["Name", "Date"]),
    ],
)
def test_model_inputs(content, expected):
    assert list_package_inputs(create_odf(f"{STYLES}<text:p>{content}</text:p>"), "odt") == expected


def test_formatting_notes_and_spaces_are_written_back():
    data = create_odf(
        f"{STYLES}<text:h><text:s/>A {create_span('T2', 'red')}{create_note('Dark')} car."
        ' <text:s text:c="2"/>Look</text:h>'
    )
    translate = create_scripted_translator("Auto <g1>rouge</g1><x2/> là.", "Vois", "Foncé")
    assert read_part_content(translate_package(data, "odt", translate).data, "content.xml") == (
        f"{STYLES}<text:h><text:s/>Auto {create_span('T2', 'rouge')}{create_note('Foncé')} là."
        ' <text:s text:c="2"/>Vois</text:h>'
    )


def test_slide_footer_is_translated():
    assert list_package_inputs(create_odf("<footer-decl>Draft</footer-decl>"), "odp") == ["Draft"]


def test_charts_are_the_only_embedded_objects_that_are_translated():
    body = "<office:body><office:{0}><text:p>{0}</text:p></office:{0}></office:body>".format
    parts = {
        f"{name}/content.xml": create_part("office:document-content", body(name))
        for name in ("chart", "spreadsheet")
    }
    assert list_package_inputs(create_odf("", parts), "odt") == ["chart"]


def test_deleted_text_is_not_translated():
    changes = "<text:tracked-changes><text:p>Old</text:p></text:tracked-changes>"
    assert list_package_inputs(create_odf(f"{changes}<text:p>New</text:p>"), "odt") == ["New"]


def test_only_text_cells_that_no_formula_matches_are_translated():
    cells = [
        ('office:string-value="Sum"', "Sum"),
        ('office:value-type="string"', "Done"),
        ('office:value-type="string"', "Sales"),
        ('office:value-type="date"', "May 1"),
        ("""table:formula="of:=IF([.A2]=&quot;Done&quot;;SUM('Sales'))" """, "No"),
    ]
    cell = "<table:table-cell {}><text:p>{}</text:p></table:table-cell>".format
    data = create_odf("".join(cell(*item) for item in cells))
    result = translate_package(data, "ods", create_scripted_translator("=1+1"))
    texts = query_part(result.data, "content.xml", "//text:p/text()")
    assert texts == ["=1+1", "Done", "Sales", "May 1", "No"]
    assert query_part(result.data, "content.xml", "*[1]/@*") == ["string"]
    assert "'Done', 'Sales' were not translated" in result.warnings[0]


@pytest.mark.parametrize(
    ("target", "expected"),
    [("de-CH", ["lr-tb", "de", "CH"]), ("he", ["rl-tb", "en", "US", "he", "IL"])],
)
def test_headers_are_translated_and_language_follows_the_target(target, expected):
    styles = create_part(
        "office:document-styles",
        '<style:default-style><style:paragraph-properties style:writing-mode="lr-tb"/>'
        '<style:text-properties fo:language="en" fo:country="US"/></style:default-style>'
        "<style:header><text:p>Top</text:p></style:header>",
    )
    data = create_odf("", {"styles.xml": styles})
    output = translate_package(data, "odp", languages=("en", target)).data
    assert query_part(output, "styles.xml", "//@*") == expected
    assert query_part(output, "styles.xml", "string()") == "TOP"


def test_cell_whose_spelling_a_formula_reads_is_not_translated():
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>".format
    content = (
        '<table:table table:name="S"><table:table-row table:number-rows-repeated="2">'
        f"{cell('Month')}</table:table-row><table:table-row>{cell('May')}{cell('June')}"
        '<table:table-cell table:formula="of:=LEFT([$S.B3:.B4];3)"/>'
        "</table:table-row></table:table>"
    )
    assert list_package_inputs(create_odf(content), "ods") == ["Month", "May"]
