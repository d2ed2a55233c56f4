from collections import Counter

import pytest
from documents.translators import (
    create_random_translator,
    create_scripted_translator,
    list_model_inputs,
    translate_document,
)
from lxml import etree

from antiphon.errors import AntiphonError
from antiphon.reranking.candidates import Candidate
from antiphon.text.warnings import TranslationWarning

VERSION_1 = """<?xml version='1.0'?>
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version='1.2'>
<file original="é" source-language="en-US" target-language="de"><body><!-- c -->
{}
</body></file></xliff>"""
VERSION_2 = """<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0"
version="2.0" srcLang="en"{}>
<x:file id="f"><x:unit id="u">{}</x:unit></x:file></x:xliff>"""
INLINE = (
    'See <g id="1">all <x id="2"></x> of</g> <bpt id="3">&lt;b></bpt>it<ept id="3">&lt;/b></ept> '
    '<![CDATA[& <more>]]> <mrk mtype="protected">Acme</mrk> now'
)
OVERLAPPING = 'a <g id="1">b <bx id="2"/>c</g> d<ex id="2"/> e'


def create_unit(content, attributes=""):
    return VERSION_1.format(f'<trans-unit id="1"{attributes}>{content}</trans-unit>')


def find_targets(text):
    return etree.fromstring(text.encode()).findall(".//{*}target")


def test_adds_target_and_changes_nothing_else():
    text = create_unit(f"\n  <source>{INLINE}</source>\n  <note>Keep</note>")
    assert list_model_inputs(text, "xliff") == [
        "See <g1>all <x2/> of</g1> <g3>it</g3> & <more> <x4/> now"
    ]
    content = INLINE.replace("<![CDATA[& <more>]]>", "&amp; &lt;more&gt;")
    state = 'state="needs-review-translation" state-qualifier="mt-suggestion"'
    added = f"</source>\n  <target {state}>{content}</target>"
    assert translate_document(text, "xliff", list) == text.replace("</source>", added)


@pytest.mark.parametrize("source", [INLINE, OVERLAPPING])
@pytest.mark.parametrize("seed", range(10))
def test_random_translation_preserves_inline_elements(source, seed):
    text = create_unit(f"<source>{source}</source>")
    (target,) = find_targets(
        translate_document(text, "xliff", create_random_translator(seed, preserves_spans=seed < 5))
    )
    actual, expected = (
        Counter((e.tag, e.get("id")) for e in element.iterdescendants())
        for element in (target, target.getprevious())
    )
    assert actual == expected


def test_model_output_is_escaped():
    output = '<g id="1"> &amp; ]]>'
    (target,) = find_targets(
        translate_document(
            create_unit("<source>Hi</source>"), "xliff", create_scripted_translator(f"{output}\x0b")
        )
    )
    assert target.text == output


@pytest.mark.parametrize(
    ("target", "attributes", "expected"),
    [
        ("<target>Hallo</target>", "", ["Hallo"]),
        ("<target>Hi</target>", "", ["Hi"]),
        ("<target state='new'>Hallo</target>", "", ["Hallo"]),
        ("<target state='new'>Hi</target>", "", ["HI"]),
        ("<target/>", "", ["HI"]),
        ("<target> </target>", "", ["HI"]),
        ("", " translate='no'", []),
    ],
)
def test_only_untranslated_units_are_translated(target, attributes, expected):
    result = translate_document(create_unit(f"<source>Hi</source>{target}", attributes), "xliff")
    assert [element.text for element in find_targets(result)] == expected


def test_marked_segments_are_translated_separately():
    segments = '<mrk mtype="seg" mid="1">One</mrk> <mrk mtype="seg" mid="2">two</mrk>'
    text = create_unit(f"<source>One two</source><seg-source>{segments}</seg-source>")
    assert list_model_inputs(text, "xliff") == ["One", "two"]
    (target,) = find_targets(translate_document(text, "xliff"))
    assert [(marker.get("mid"), marker.text) for marker in target] == [("1", "ONE"), ("2", "TWO")]


def test_xml_space_preserve_keeps_newlines():
    text = create_unit("<source>One line\n  Two lines</source>", ' xml:space="preserve"')
    assert find_targets(translate_document(text, "xliff"))[0].text == "ONE LINE\n  TWO LINES"


def test_version_2():
    content = 'Hi <x:pc id="1">you</x:pc> <x:sm id="m" translate="no"/>Acme<x:em startRef="m"/>'
    text = VERSION_2.format("", f"<x:segment><x:source>{content}</x:source></x:segment>")
    target = f"<x:target>{content.replace('Hi', 'HI').replace('you', 'YOU')}</x:target>"
    state = 'state="translated" subState="antiphon:machine-translation"'
    segment = f"<x:segment {state}><x:source>{content}</x:source>{target}</x:segment>"
    assert translate_document(text, "xliff") == VERSION_2.format(' trgLang="de"', segment)


def test_foreign_translations_are_archived():
    text = create_unit("<source>Hi</source><target>Hallo</target>")
    result = translate_document(text, "xliff", languages=("en", "fr"))
    assert '<alt-trans><target xml:lang="de">Hallo</target></alt-trans>' in result
    assert 'target-language="fr"' in result
    assert find_targets(result)[0].text == "HI"
    segment = "<x:segment><x:source>Hi</x:source><x:target>Salut</x:target></x:segment>"
    result = translate_document(VERSION_2.format(' trgLang="fr"', segment), "xliff")
    assert '<x:unit id="u"><x:notes><x:note category="fr">Salut</x:note></x:notes>' in result
    assert [target.text for target in find_targets(result)] == ["HI"]


def test_entities_are_not_fetched_or_expanded(tmp_path):
    (tmp_path / "outside.txt").write_text("outside")
    entities = f'<!ENTITY a SYSTEM "{(tmp_path / "outside.txt").as_uri()}"><!ENTITY b "inside">'
    text = create_unit("<source>Use &a; and &b;</source>").replace(
        "?>", f"?><!DOCTYPE xliff [{entities}]>"
    )
    assert list_model_inputs(text, "xliff") == ["Use <x1/> and <x2/>"]
    assert ">USE &a; AND &b;</target>" in translate_document(text, "xliff")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (create_unit("<source>a & b</source>"), "line 4: not well-formed"),
        (create_unit("<note/>"), "line 4: <trans-unit> has no <source>"),
        (create_unit("<g>" * 300), "line 4: elements are nested"),
        (create_unit("").replace("en-US", "fr"), "line 3: source-language is fr"),
        ("<tmx/>", "line 1: the root is <tmx>"),
        ("", "line 1: not well-formed"),
    ],
    ids=range(6),
)
def test_invalid_file_reports_line(text, message):
    with pytest.raises(AntiphonError, match=message):
        translate_document(text, "xliff")


@pytest.mark.parametrize("space", ["", ' xml:space="preserve"'])
@pytest.mark.parametrize("gap", ["\n", "\n\n", "&#13;\n", "&#13;"])
def test_line_breaks_inside_sentence_are_preserved(space, gap):
    unit = f"<trans-unit{space}><source>Hello,{gap}we left.</source></trans-unit>"
    result = translate_document(f"<xliff><file><body>{unit}</body></file></xliff>", "xliff")
    assert f">HELLO,{gap}WE LEFT.</target>" in result


@pytest.mark.parametrize(
    "text",
    [
        create_unit("<source>Hi</source><target>Hallo</target>", ' approved="yes"'),
        create_unit("<source>Hi</source><target state='final'>Hallo</target>"),
        VERSION_2.format(
            ' trgLang="de"',
            '<x:segment state="final"><x:source>Hi</x:source><x:target>A</x:target></x:segment>',
        ),
    ],
)
def test_approved_target_in_another_language_is_refused(text):
    with pytest.raises(AntiphonError, match="final or approved"):
        translate_document(text, "xliff", languages=("en", "fr"))


@pytest.mark.parametrize(
    ("target", "attributes"),
    [
        ("<target state='final'/>", ""),
        ("<target state='signed-off'> </target>", ""),
        ("<target state='new'>Hi</target>", ' approved="yes"'),
    ],
)
def test_approved_target_is_kept_even_if_empty(target, attributes):
    text = create_unit(f"<source>Hi</source>{target}", attributes)
    assert translate_document(text, "xliff") == text


@pytest.mark.parametrize("ending", ["/>", "></mrk>", "> </mrk>"])
def test_empty_markers_of_a_translated_unit_are_filled(ending):
    one, two, three = (f'<mrk mtype="seg" mid="{index}"' for index in range(3))
    source = f"<seg-source>{one}>One</mrk> {two}>two</mrk> {three}>three</mrk></seg-source>"
    target = f"<target state='translated'>{one}>Eins</mrk> {two}{ending} {three}{ending}</target>"
    text = create_unit(f"<source>One two three</source>{source}{target}")
    assert list_model_inputs(text, "xliff") == ["two", "three"]
    (result,) = find_targets(translate_document(text, "xliff"))
    assert [marker.text for marker in result] == ["Eins", "TWO", "THREE"]
    assert result.get("state") == "needs-review-translation"


@pytest.mark.parametrize(
    ("text", "children"),
    [
        (create_unit("<source>Hi</source>", ' maxwidth="4"'), ["source", "target", "note", "note"]),
        (
            VERSION_2.format("", "<x:segment><x:source>Hi</x:source></x:segment>").replace(
                'id="u"', 'id="u" xmlns:slr="urn:x" slr:sizeRestriction="1,4"'
            ),
            ["notes", "note", "note", "segment", "source", "target"],
        ),
    ],
)
def test_unit_carries_its_warnings(text, children):
    flagged = Candidate("Hallo", warnings=(TranslationWarning("number", "1 < 2"),))
    root = etree.fromstring(translate_document(text, "xliff", lambda _: [flagged]).encode())
    (unit,) = root.iter("{*}trans-unit", "{*}unit")
    assert [etree.QName(child).localname for child in unit.iterdescendants()] == children
    number_note, length_note = (note.text for note in root.iter("{*}note"))
    assert number_note == "number: 1 < 2" and length_note.startswith("length: ")
