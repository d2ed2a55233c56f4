from io import BytesIO

import pptx
from documents.packages import (
    create_part,
    create_pptx,
    list_package_inputs,
    read_part_content,
    translate_package,
)
from documents.translators import create_scripted_translator
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE


def test_runs_merge_and_fields_and_paragraph_properties_stay():
    run = '<a:r><a:rPr lang="{}"{}/><a:t>{}</a:t></a:r>'.format
    field = '<a:fld type="slidenum"><a:t>‹#›</a:t></a:fld>'
    data = create_pptx(
        f"""<a:p><a:pPr/>{run("en-US", "", "Sli")}{run("en-GB", ' err="1"', "de ")}{field}"""
        f"""{run("en-US", ' b="1"', " here")}<a:endParaRPr/></a:p>"""
    )
    assert list_package_inputs(data, "pptx") == ["Slide <x1/><g2> here</g2>"]
    translate = create_scripted_translator("<g2>Hier</g2> Folie <x1/>")
    assert read_part_content(translate_package(data, "pptx", translate).data, "main.xml") == (
        f"""<a:p><a:pPr/>{run("de-DE", ' b="1"', "Hier")}{run("de-DE", "", " Folie ")}{field}"""
        "<a:endParaRPr/></a:p>"
    )


def test_smartart_and_comments_are_translated():
    parts = {
        "diagrams/data.xml": create_part("dataModel", "<a:p><a:r><a:t>Step</a:t></a:r></a:p>"),
        "comments.xml": create_part("p:cmLst", "<p:cm><p:text>Why?\nNo idea</p:text></p:cm>"),
    }
    output = translate_package(create_pptx("", parts), "pptx").data
    assert "<a:t>STEP</a:t>" in read_part_content(output, "diagrams/data.xml")
    assert "<p:text>WHY?\nNO IDEA</p:text>" in read_part_content(output, "comments.xml")


def test_python_pptx_reads_slides_notes_and_charts():
    source = pptx.Presentation()
    slide = source.slides.add_slide(source.slide_layouts[5])
    slide.shapes.title.text = "Title"
    slide.notes_slide.notes_text_frame.text = "Speak slowly."
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "Cell"
    chart_data = CategoryChartData()
    chart_data.categories = ["North"]
    chart_data.add_series("Sales", [1e-7])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, chart_data)
    source.save(buffer := BytesIO())
    slide = pptx.Presentation(BytesIO(translate_package(buffer.getvalue(), "pptx").data)).slides[0]
    title, table, chart = slide.shapes
    assert (title.text, table.table.cell(0, 0).text) == ("TITLE", "CELL")
    assert slide.notes_slide.notes_text_frame.text == "SPEAK SLOWLY."
    plot = chart.chart.plots[0]
    assert (list(plot.categories), plot.series[0].name) == (["NORTH"], "SALES")
    assert plot.series[0].values == (1e-7,)
