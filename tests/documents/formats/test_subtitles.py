"""Rules that all subtitle formats share, and the syntax of WebVTT and ASS."""

import re

import pytest
from documents.translators import create_random_translator, list_model_inputs, translate_document

from antiphon.documents import Document, DocumentContext, get_format, translate_sentences
from antiphon.errors import AntiphonError

HEADERS = {"srt": "", "vtt": "WEBVTT\n\n", "ass": "[Events]\nFormat: Start, End, Text\n"}
TEMPLATES = {
    "srt": "{1}\n00:00:{0:02},000 --> 00:00:{1:02},000\n{2}\n\n",
    "vtt": "00:{0:02}.000 --> 00:{1:02}.000\n{2}\n\n",
    "ass": "Dialogue: 0:00:{0:02}.00,0:00:{1:02}.00,{2}\n",
}
WEBVTT = """WEBVTT keep
Language: en

STYLE
::cue { color: keep }

NOTE keep
keep

keep
00:01.000 --> 00:02.000 align:start
<v.loud keep>Salt &amp; <c.keep>pepper</c> and
<v keep>then <00:01.500>oil

00:00:03.000 --> 00:00:04.000
{"keep": "keep"}
"""
ASS = r"""[Script Info]
Title: keep

[V4+ Styles]
Format: Name, Fontname
Style: keep,keep

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,keep,,0,0,0,,keep
Dialogue: 0,0:00:01.00,0:00:02.00,keep,keep,0,0,0,,{\an8}So it {\i1}rained{\i0}\Nall day and
Dialogue: 0,0:00:02.00,0:00:03.00,keep,,0,0,0,,then{keep} it stopped.
Dialogue: 0,0:00:03.00,0:00:04.00,keep,,0,0,0,,{\p1}m 0 0 l keep{\p0}
Dialogue: 0,0:00:04.00,0:00:05.00,keep,,0,0,0,,{\k20}keep{\k30}keep
"""


@pytest.fixture(params=HEADERS)
def format(request):
    return request.param


def create_subtitles(format, *cues):
    texts = [cue.replace("\n", "\\N") if format == "ass" else cue for cue in cues]
    rows = (TEMPLATES[format].format(index, index + 1, text) for index, text in enumerate(texts))
    return HEADERS[format] + "".join(rows)


@pytest.mark.parametrize("sign", ["LONDON, 1952", "NO ENTRY", "Three years later", "LONDON,"])
def test_sign_is_not_joined_to_the_next_cue(format, sign):
    text = create_subtitles(format, "It rained.", sign, "We have no money.")
    assert list_model_inputs(text, format) == ["It rained.", sign, "We have no money."]


@pytest.mark.parametrize(
    "cues", [("I met Ann.", "We went with", "Ann today."), ("IT RAINED.", "WE WENT", "HOME.")]
)
def test_sentence_continues_into_a_name_or_in_uppercase_captions(format, cues):
    assert list_model_inputs(create_subtitles(format, *cues), format)[1] == " ".join(cues[1:])


def test_ass_line_break_in_subrip():
    text = create_subtitles("srt", "Good morning.\\NHow are you?")
    assert list_model_inputs(text, "srt") == ["Good morning.", "How are you?"]


@pytest.mark.parametrize(
    ("word_count", "rows", "codes"),
    [(8, [8], []), (12, [6, 6], []), (21, [7, 7, 7], ["length"])],
)
def test_source_line_limit_holds(format, word_count, rows, codes):
    data = create_subtitles(format, "x" * 41 + ".").encode()
    document = Document(data, get_format(format), DocumentContext("x", ("en", "de")))
    result = document.merge(translate_sentences([document], lambda _: ["Wort " * word_count]))
    expected = "\n".join(" ".join(["Wort"] * count) for count in rows)
    assert result.data.decode() == create_subtitles(format, expected)
    assert [warning.code for warning in result.translations[0].warnings] == codes


@pytest.mark.parametrize(
    ("format", "text", "inputs"),
    [
        ("vtt", WEBVTT, ["Salt & <g1>pepper</g1> and", "then <x1/>oil"]),
        ("ass", ASS, ["So it <g1>rained</g1> all day and", "then<x1/> it stopped."]),
    ],
)
def test_only_cue_text_is_translated(format, text, inputs):
    assert list_model_inputs(text, format) == inputs
    assert translate_document(text, format, list, ("en", "en")) == text
    result = translate_document(text, format)
    assert result.lower() == text.replace("Language: en", "Language: de").lower()
    assert result.count("keep") == text.count("keep")


@pytest.mark.parametrize(
    ("format", "text", "markup"), [("vtt", WEBVTT, "<[^>]*>|-->|\n\n"), ("ass", ASS, "{[^}]*}|\n")]
)
def test_random_translation_adds_no_markup(format, text, markup):
    for seed in range(10):
        result = translate_document(text, format, create_random_translator(seed, seed < 5))
        assert sorted(re.findall(markup, result)) == sorted(re.findall(markup, text))


@pytest.mark.parametrize(
    ("format", "text", "message"),
    [
        ("vtt", WEBVTT[7:], "line 1: a WebVTT file must"),
        ("vtt", WEBVTT.replace("00:01.000 -->", "00:01.000 ->"), "line 11: .* not a valid timing"),
        ("vtt", WEBVTT.replace("00:00:04.000", "4"), "line 15: .* not a valid timing"),
        ("ass", "Hi", "line 1: an ASS file must"),
        ("ass", ASS.replace("[Events]", ""), r"line 11: Dialogue must follow \[Events\]"),
        ("ass", ASS.replace("Effect, Text", "Text, Effect"), "line 9: Format must"),
        ("ass", ASS.replace("0:00:05.00", "five"), "line 14: 'five' is not a valid time"),
        ("ass", ASS + "Dialogue: 0,0", "line 15: Dialogue has 2 fields"),
    ],
    ids=range(8),
)
def test_malformed_file_reports_line_and_cause(format, text, message):
    with pytest.raises(AntiphonError, match=message):
        translate_document(text, format)
