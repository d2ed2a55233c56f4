import pytest
from documents.translators import (
    create_random_translator,
    create_scripted_translator,
    list_model_inputs,
    translate_document,
)
from lxml import etree

from antiphon.errors import AntiphonError

SOURCE = """
    <src lang="en">
      <p><seg id="1" type="headline">Fish &amp; chips</seg><seg id="2"/></p>
      <p><seg id="4">It rained.
        We left.</seg></p>
    </src>"""
XML = """<?xml version='1.0' encoding='utf-8'?>
<dataset id="news"><collection id="general">
  <doc id="é" origlang="en">{}
    <supplemental type="clean_source"><p><seg id="1">Fish</seg></p></supplemental>
  </doc>
</collection></dataset>
"""
REFERENCE = '\n    <ref lang="de"><p><seg id="1">Fisch</seg></p></ref>'
SGML = """<SRCSET setid="news" srclang="any">
<DOC sysid="ref" docid="a/1">
<hl><seg id="1"> Fish & chips </seg></hl>
<seg id=2/><seg id="3">One &lt; two,
I think</seg>
</DOC>
</SRCSET>
"""


@pytest.mark.parametrize("reference", ["", REFERENCE])
def test_each_document_gets_hypothesis_with_source_ids(reference):
    hypothesis = """
    <hyp system="Antiphon" lang="de">
      <p><seg id="1" type="headline">FISH &amp; CHIPS</seg><seg id="2"/></p>
      <p><seg id="4">IT RAINED. WE LEFT.</seg></p>
    </hyp>"""
    text = XML.format(SOURCE + reference)
    assert list_model_inputs(text, "wmt") == ["Fish & chips", "It rained.", "We left."]
    assert translate_document(text, "wmt") == XML.format(SOURCE + reference + hypothesis)


@pytest.mark.parametrize("seed", range(10))
def test_model_output_is_escaped(seed):
    root = etree.fromstring(
        translate_document(XML.format(SOURCE), "xml", create_random_translator(seed)).encode()
    )
    assert " ".join(node.tag for node in root.find(".//hyp").iter()) == "hyp p seg seg p seg"


def test_srcset_becomes_tstset():
    assert translate_document(
        SGML, "sgm", create_scripted_translator("Fisch & Pommes", "Eins < zwei")
    ) == (
        """<tstset setid="news" srclang="any" trglang="de">
<DOC sysid="Antiphon" docid="a/1">
<hl><seg id="1">Fisch &amp; Pommes</seg></hl>
<seg id=2/><seg id="3">Eins &lt; zwei</seg>
</DOC>
</tstset>
"""
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (XML.format(SOURCE.replace('"en"', '"fr"')), "line 4: the source language is fr"),
        (SGML.replace("any", "fr"), "line 1: the source language is fr"),
        (SGML.replace("SRCSET", "refset"), "use the task's <srcset>"),
        (SGML.replace("chips </seg>", "chips"), "line 3: .*<seg>"),
        (XML.format(""), "line 3: this <doc> has no <src>"),
        (
            XML.format(SOURCE.replace("Fish", "<b>Fish</b>")),
            "line 5: a <seg> can contain only text",
        ),
        (XML.format(f'{SOURCE}<hyp system="Antiphon"/>'), "already has a <hyp>"),
        ("<resources/>", "the root is <resources>"),
    ],
)
def test_invalid_test_set_reports_cause(text, message):
    with pytest.raises(AntiphonError, match=message):
        translate_document(text, "wmt")
