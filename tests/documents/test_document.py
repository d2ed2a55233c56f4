"""Segments, batching across documents, and warnings as values."""

import pytest
from documents.translators import (
    RecordingTranslator,
    create_scripted_translator,
    list_model_inputs,
    translate_to_uppercase,
)

from antiphon.documents import Document, DocumentContext, get_format, translate_sentences
from antiphon.reranking.candidates import Candidate
from antiphon.text.translation_memory import TranslationMemory
from antiphon.text.warnings import TranslationWarning

PO = """#. A verb
#, max-length:8
msgctxt "menu"
msgid "Open"
msgstr ""

msgid "day"
msgid_plural "days"
msgstr[0] "Tag"
msgstr[1] ""
"""
XLIFF_1 = """<xliff version="1.2"><file><body>
<trans-unit id="a" maxwidth="12" size-unit="char"><source>Hi</source><note>Short</note></trans-unit>
<trans-unit id="a" maxwidth="90" size-unit="em"><source><g id="1">Red</g> <g id="2">car</g></source>
<target><g id="2">Auto</g> in <g id="1">Rot</g></target></trans-unit>
</body></file></xliff>"""
XLIFF_2 = """<xliff version="2.0"><file><unit id="u"><notes><note>Short</note></notes>
<segment id="s"><source>Hi</source></segment></unit></file></xliff>"""
WMT = '<dataset><doc id="d"><src><p><seg id="7">Hi</seg></p></src></doc></dataset>'


def extract_document(text, format, memory=None):
    context = DocumentContext("input", ("en", "de"))
    return Document(text.encode(), get_format(format), context, memory)


def merge_document(document, translate):
    return document.merge(translate_sentences([document], translate))


@pytest.mark.parametrize(
    ("format", "text", "expected"),
    [
        (
            "po",
            PO,
            [
                ("menu\x04Open", 4, "Open", None, ("A verb",), 8),
                ("day[0]", 7, "day", "Tag", (), None),
                ("day[1]", 7, "days", None, (), None),
            ],
        ),
        (
            "xliff",
            XLIFF_1,
            [
                ("a", 2, "Hi", None, ("Short",), 12),
                ("a#2", 3, "<g1>Red</g1> <g2>car</g2>", "<g2>Auto</g2> in <g1>Rot</g1>", (), None),
            ],
        ),
        ("xliff", XLIFF_2, [("u/s", 2, "Hi", None, ("Short",), None)]),
        ("wmt", WMT, [("d/7", 1, "Hi", None, (), None)]),
        (
            "html",
            "\n<p>A <b>b</b></p><p>C</p>",
            [("2", 2, "A <g1>b</g1>", None, (), None), ("2#2", 2, "C", None, (), None)],
        ),
    ],
    ids=["po", "xliff-1", "xliff-2", "wmt", "html"],
)
def test_segments_have_id_line_text_target_notes_and_limit(format, text, expected):
    actual = [
        (item.id, item.line, item.text, item.target_text, item.notes, item.max_length)
        for item in extract_document(text, format).segments
    ]
    assert actual == expected


def test_documents_use_one_batch():
    documents = [extract_document("Yes. Go.", "text"), extract_document("<p>Go. Oh.</p>", "html")]
    candidates = translate_sentences(documents, recorder := RecordingTranslator())
    assert recorder.calls == [["Yes.", "Go.", "Oh."]]
    outputs = [document.merge(candidates).data for document in documents]
    assert outputs == [b"YES. GO.", b"<p>GO. OH.</p>"]


@pytest.mark.parametrize(
    ("format", "text"), [("po", PO), ("xliff", XLIFF_1), ("wmt", WMT), ("md", "*Hi* all")]
)
def test_merge_is_repeatable_with_other_candidates(format, text):
    document = extract_document(text, format)
    for translate in (translate_to_uppercase, list, translate_to_uppercase):
        expected = merge_document(extract_document(text, format), translate)
        assert merge_document(document, translate).data == expected.data


def test_candidate_warning_reaches_only_its_segment():
    warning = TranslationWarning("repetition", "it loops")
    translate = create_scripted_translator("Ja.", Candidate("Nein.", warnings=(warning,)), "Oh.")
    result = merge_document(extract_document("Yes. No.\n\nOh.", "text"), translate)
    actual = [(item.text, item.warnings, list(item.candidates)) for item in result.translations]
    assert actual == [("Ja. Nein.", (warning,), ["Yes.", "No."]), ("Oh.", (), ["Oh."])]


def test_translation_text_uses_source_tag_numbers():
    translate = create_scripted_translator("<g2>B</g2> vor <g1>A</g1>")
    document = extract_document("<a id=a>a</a> before <a id=b>b</a>", "html")
    assert merge_document(document, translate).translations[0].text == "<g2>B</g2> vor <g1>A</g1>"


def test_invalid_message_is_reported_and_not_counted(caplog):
    memory = TranslationMemory([("menu\x04Open", "Öffnen")])
    translate = create_scripted_translator("%s Tage")
    result = merge_document(extract_document(PO, "po", memory), translate)
    from_memory, rejected = result.translations
    assert (from_memory.text, from_memory.from_memory) == ("Öffnen", True)
    assert (rejected.text, [warning.code for warning in rejected.warnings]) == ("", ["placeholder"])
    assert [warning.split(": ")[1] for warning in result.warnings] == ["check line 7"]
    assert result.summary == "input: 1 already translated, 1 from the memory."
    assert not caplog.records


def test_apostrophes_do_not_hide_sentence_boundaries():
    sentences = ["Got ‘em!", "We stopped it.", "See what we’re blocking."]
    assert list_model_inputs(" ".join(sentences), "text") == sentences
