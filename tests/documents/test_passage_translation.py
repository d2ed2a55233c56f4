"""Sentence splitting, inline tags and the fragment fallback, which all formats share."""

import pytest
from documents.translators import (
    RecordingTranslator,
    create_scripted_translator,
    list_model_inputs,
    translate_document,
)

from antiphon.errors import AntiphonError


@pytest.mark.parametrize(
    ("text", "language", "sentences"),
    [
        ("It rained. We left.", "en", ["It rained.", "We left."]),
        ("雨だ。帰る。誰も来ない。", "ja", ["雨だ。", "帰る。", "誰も来ない。"]),
        ("Plan B\xa0. We left.", "en", ["Plan B\xa0.", "We left."]),
        ("下雨了。好吗？走吧！", "zh", ["下雨了。", "好吗？", "走吧！"]),
        ("「帰る。」と言った。雨だ。", "ja", ["「帰る。」と言った。", "雨だ。"]),
        ('"Why?" he asked. Dr. Smith left.', "en", ['"Why?" he asked.', "Dr. Smith left."]),
        (
            "Type `a. B` now. See http://a.org/?B ok.",
            "en",
            ["Type `a. B` now.", "See http://a.org/?B ok."],
        ),
        ("Hi 👍🏽. 12:30\n\n-\n\n%s", "en", ["Hi 👍🏽."]),
    ],
)
def test_sentence_splitting(text, language, sentences):
    assert list_model_inputs(text, "text", (language, "de")) == sentences
    assert translate_document(text, "text", list, (language, "de")) == text


def test_long_quotation_is_split():
    sentences = [f"We walked along road number {n} for a very long time." for n in range(6)]
    result = list_model_inputs(f'"{" ".join(sentences)}"', "text")
    assert [sentence.strip('"') for sentence in result] == sentences


def test_long_paragraph_keeps_all_sentences():
    sentences = [f"Sentence number {n} ends here." for n in range(400)]
    assert list_model_inputs(" ".join(sentences), "text") == sentences


def test_sentence_spacing_follows_target_script():
    english, japanese = ["It rained.", "We left."], ["雨だ。", "帰る。"]
    assert (
        translate_document(
            "雨だ。帰る。", "text", create_scripted_translator(*english), ("ja", "en")
        )
        == "It rained. We left."
    )
    assert (
        translate_document("It rained.  We left.", "text", create_scripted_translator(*japanese))
        == "雨だ。帰る。"
    )
    assert translate_document("It rained.  We left.", "text") == "IT RAINED.  WE LEFT."


def test_sentences_are_deduplicated_in_one_call():
    recorder = RecordingTranslator()
    translate_document("Yes. No.\n\nYes.\n\nMaybe.", "text", recorder)
    assert recorder.calls == [["Yes.", "No.", "Maybe."]]


def test_tags_move_with_their_words():
    output = create_scripted_translator("<g2>B</g2> <x3/> vor <g1>A</g1>")
    result = translate_document("<b>a</b> before <i>b</i> <img src=x>", "html", output)
    assert result == "<i>B</i> <img src=x> vor <b>A</b>"


def test_tag_pair_across_sentences_is_balanced_and_written_once():
    text = '<p>Note: <a id="n">it rained. We left</a> at once.</p>'
    assert list_model_inputs(text, "html") == [
        "Note: <g1>it rained.</g1>",
        "<g1>We left</g1> at once.",
    ]
    assert (
        translate_document(text, "html") == '<p>NOTE: <a id="n">IT RAINED. WE LEFT</a> AT ONCE.</p>'
    )


def test_literal_numbered_tag_stays_text():
    text = "Write &lt;g1&gt; or &lt;x2/&gt; <b>here</b>"
    assert list_model_inputs(text, "html") == ["Write <g1> or <x2/> <g3>here</g3>"]
    assert translate_document(text, "html") == "WRITE &lt;g1&gt; OR &lt;x2/&gt; <b>HERE</b>"


@pytest.mark.parametrize(
    "output",
    [
        "",
        "eins zwei drei",
        "<g1>eins</g1> <g1>zwei</g1> <g2>drei</g2>",
        "</g1>eins<g1> zwei <g2>drei</g2>",
        "<g1>eins <g2>zwei</g1> drei</g2>",
        "<g1>eins <g2>drei</g2></g1> zwei",  # Nested links.
    ],
)
def test_corrupt_tags_fall_back_to_fragments(output, caplog):
    translate = create_scripted_translator(output, "eins", "zwei", "drei")
    result = translate_document(
        "<hr>\n<p><a id=a>one</a> two <a id=b>three</a></p>", "html", translate
    )
    assert result == "<hr>\n<p><a id=a>eins</a> zwei <a id=b>drei</a></p>"
    assert "line 2" in caplog.text
    assert "three" not in caplog.text


@pytest.mark.parametrize("output", ["%d für %s", "%s hat", "%s hat %d %d"])
def test_positional_placeholders_keep_count_and_order(output):
    assert (
        translate_document("%s has %d", "text", create_scripted_translator(output, "hat"))
        == "%s hat %d"
    )


def test_numbered_placeholders_can_be_reordered():
    assert (
        translate_document("%1$s has %2$d", "text", create_scripted_translator("%2$d für %1$s"))
        == "%2$d für %1$s"
    )


def test_wrong_translation_count_raises():
    with pytest.raises(AntiphonError, match="1 translations for 2 sentences"):
        translate_document("One. Two.", "text", lambda sentences: sentences[:1])


def test_escaped_model_output_is_not_escaped_twice():
    assert (
        translate_document(
            "<b>a</b> under b", "html", create_scripted_translator("<g1>A</g1> &lt; B")
        )
        == "<b>A</b> &lt; B"
    )
    assert translate_document("a &amp;lt; b", "html") == "A &amp;lt; B"


def test_blank_line_ends_sentence_after_comma():
    assert list_model_inputs("Hello,<br> <br>we left.", "html") == ["Hello,", "we left."]
