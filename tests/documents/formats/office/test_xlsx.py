from io import BytesIO

import openpyxl
import pytest
from documents.packages import (
    create_part,
    create_xlsx,
    list_package_inputs,
    query_part,
    read_part_content,
    translate_package,
)
from documents.translators import create_scripted_translator
from openpyxl.comments import Comment
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

from antiphon.documents.formats.office.cell_references import CellGraph, Formula, parse_area
from antiphon.documents.formats.office.table_columns import assign_column_names, rename_references


def create_cell(text):
    return f'<x:c t="inlineStr"><x:is><x:t>{text}</x:t></x:is></x:c>'


def translate_workbook(workbook, lexicon):
    workbook.save(buffer := BytesIO())
    result = translate_package(
        buffer.getvalue(), "xlsx", lambda texts: [lexicon[text] for text in texts]
    )
    return openpyxl.load_workbook(BytesIO(result.data))


def test_translation_that_looks_like_a_formula_or_number_stays_text():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Sum", "One", 5, "=C1+1"])
    workbook.active["A1"].comment = Comment("Check", "Ann")
    sheet = translate_workbook(workbook, {"Sum": "=1+1", "One": "1", "Check": "Prüfen"}).active
    cells = [(cell.value, cell.data_type) for cell in sheet[1]]
    assert cells == [("=1+1", "s"), ("1", "s"), (5, "n"), ("=C1+1", "f")]
    assert sheet["A1"].comment.text == "Prüfen"


def test_table_columns_and_their_references_follow_the_header_cells():
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.title = "Price"
    sheet.append(["Price", "Cost", "Net\nTotal"])
    sheet.append([1, 2, "=Sales[[#This Row],[Price]]-SUM(Sales[cost])+Price!A2"])
    sheet.add_table(Table(displayName="Sales", ref="A1:C2"))
    lexicon = {"Price": "Preis", "Cost": "preis", "Net": "Netto", "Total": "Summe"}
    sheet = translate_workbook(workbook, lexicon)["Price"]
    assert [cell.value for cell in sheet[1]] == ["Preis", "preis 2", "Netto\nSumme"]
    assert sheet.tables["Sales"].column_names == ["Preis", "preis 2", "Netto\nSumme"]
    assert sheet["C2"].value == "=Sales[[#This Row],[Preis]]-SUM(Sales[preis 2])+Price!A2"


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("T[[#All],[a]:[No. '#]]", "T[[#All],[b]:[Nr. '['#']]]"),
        ("T[No. '#]+T[A]", "T[[Nr. '['#']]]+T[b]"),
        ("\"[a]\"&'[a]'!A1&[1]!T[a]&T[]", "\"[a]\"&'[a]'!A1&[1]!T[a]&T[]"),
    ],
)
def test_rename_references(formula, expected):
    assert rename_references(formula, {"a": "b", "no. #": "Nr. [#]", "#all": "c"}) == expected


def test_new_column_name_differs_from_untranslated_columns_of_all_its_tables():
    assert assign_column_names([["a"], ["a", "B"]], {"a": "b"}) == {"a": "b 2"}


@pytest.mark.parametrize(
    "dependent",
    [
        '<x:f>COUNTIF(A:A,"done")</x:f>',
        '<x:f>COUNTIF(A:A,"&lt;&gt;Do*")</x:f>',
        '<x:formula>ISERROR(SEARCH("one",A1))</x:formula>',
        '<x:dataValidation type="list"><x:formula1>"New,Done"</x:formula1></x:dataValidation>',
        '<x:filter val="Done"/>',
        '<x:cacheField name="Done"/>',
        '<x:sheet name="Done"/><x:f>INDIRECT(A1&amp;"!B2")</x:f>',
    ],
)
def test_text_that_the_workbook_depends_on_is_not_translated(dependent):
    data = create_xlsx(create_cell("Done") + create_cell("Status") + dependent)
    result = translate_package(data, "xlsx")
    assert query_part(result.data, "sheet.xml", "//x:t/text()") == ["Done", "STATUS"]
    assert "cells with the text 'Done' were not translated" in result.warnings[0]


def test_rich_text_escapes_and_phonetic_runs():
    data = create_xlsx(
        "<x:is><x:t>A </x:t><x:r><x:rPr><x:b/></x:rPr><x:t>car</x:t></x:r>"
        "<x:r><x:t>._x000D_\nNext</x:t></x:r><x:rPh><x:t>a</x:t></x:rPh><x:phoneticPr/></x:is>"
    )
    assert list_package_inputs(data, "xlsx") == ["A <g1>car</g1>.", "Next"]
    translate = create_scripted_translator("<g1>Auto</g1>.", "_x0041_")
    assert read_part_content(translate_package(data, "xlsx", translate).data, "sheet.xml") == (
        "<x:is><x:r><x:rPr><x:b/></x:rPr><x:t>Auto</x:t></x:r>"
        "<x:r><x:t>._x000D_\n_x005F_x0041_</x:t></x:r><x:phoneticPr/></x:is>"
    )


def test_cached_text_results_are_recalculated_on_load():
    cells = '<x:c t="str"><x:v>Rain</x:v></x:c><x:c t="str"><x:f>A1</x:f><x:v>Rain</x:v></x:c>'
    output = translate_package(create_xlsx(cells), "xlsx").data
    assert query_part(output, "sheet.xml", "//x:v/text()") == ["RAIN", "Rain"]
    assert query_part(output, "main.xml", "//@fullCalcOnLoad") == ["1"]


def test_cells_of_other_workbooks_and_revision_logs_are_not_translated():
    parts = {
        "link.xml": create_part("x:externalLink", '<x:cell t="str"><x:v>Rain</x:v></x:cell>'),
        "log.xml": create_part("x:revisions", create_cell("Old")),
    }
    assert list_package_inputs(create_xlsx(create_cell("New"), parts), "xlsx") == ["New"]


def test_page_header_keeps_its_codes():
    header = "<x:headerFooter><x:oddHeader>{}</x:oddHeader></x:headerFooter>".format
    data = create_xlsx(header('&L&"Arial,Bold"&12First && last&RPage &P'.replace("&", "&amp;")))
    assert list_package_inputs(data, "xlsx") == ["First & last", "Page <x1/>"]
    output = translate_package(data, "xlsx", create_scripted_translator("1. &D", "<x1/>. S.")).data
    assert query_part(output, "sheet.xml", "string()") == '&L&"Arial,Bold"&12 1. &&D&R&P. S.'


@pytest.mark.parametrize(
    ("content", "length"),
    [
        (create_cell("Rain"), 32_768),
        ("<x:headerFooter><x:oddFooter>Rain</x:oddFooter></x:headerFooter>", 256),
    ],
)
def test_translation_past_the_length_limit_is_not_written(content, length):
    translate = create_scripted_translator("x" * length)
    result = translate_package(create_xlsx(content), "xlsx", translate)
    assert query_part(result.data, "sheet.xml", "string()") == "Rain"
    assert f"limit of {length - 1:,} characters" in result.warnings[0]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=LEFT(A2,3)&A3", ["May"]),
        ("=MID(B2,2,1)", ["June"]),
        ("=RIGHT('My data'!$A$1:$A$2)", ["Red"]),
        ("=CODE(Color)", ["Red"]),
        ("=LEFT(Sales[[#This Row],[Month]])", ["May", "June"]),
        ('=LEN(A2)&LEFT("A3")', []),
    ],
)
def test_cell_whose_spelling_a_formula_reads_is_not_translated(formula, expected):
    workbook = openpyxl.Workbook()
    for row in (["Month", "Copy"], ["May", "=TRIM(A3)"], ["June", formula]):
        workbook.active.append(row)
    workbook.active.add_table(Table(displayName="Sales", ref="A1:B3"))
    workbook.create_sheet("My data").append(["Red", "Blue"])
    workbook.defined_names["Color"] = DefinedName("Color", attr_text="'My data'!$A$1")
    texts = ["Month", "Copy", "May", "June", "Red", "Blue"]
    result = translate_workbook(workbook, {text: text.upper() for text in texts})
    values = [value for sheet in result for row in sheet.values for value in row]
    assert [value for value in values if value in texts] == expected


def test_shared_formula_reads_the_cells_of_all_its_rows():
    graph = CellGraph()
    for row, text in enumerate(["Month", "May", "June", "Total"], 1):
        graph.add_cell("S", parse_area(f"A{row}"), text)
    graph.add_cell("S", parse_area("B2"), Formula("LEFT(A2,3)", "S", extent=(1, 0)))
    assert list(graph.find_parsed_texts()) == ["May", "June"]


def test_validation_messages_and_alternative_text_are_translated():
    content = (
        '<x:dataValidation prompt="Enter a day" type="date"/><x:cNvPr name="a" descr="A dog"/>'
    )
    output = translate_package(create_xlsx(content), "xlsx").data
    assert query_part(output, "sheet.xml", "//@*") == ["ENTER A DAY", "date", "a", "A DOG"]
