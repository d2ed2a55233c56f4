import re

import pytest
from documents.translators import (
    create_random_translator,
    create_scripted_translator,
    list_model_inputs,
    translate_document,
)

from antiphon.errors import AntiphonError


def create_subtitles(*cues, step=2):
    return "\n".join(
        f"{n + 1}\n00:00:{n * step:02},000 --> 00:00:{n * step + 2:02},000\n{cue}\n"
        for n, cue in enumerate(cues)
    )


FILM = create_subtitles(
    "{\\an8}<i>We walked down\nto the river</i>",
    "and waited there.",
    '- Is it <font color="red">you</font>?\n- Yes.',
    "[door opens]\n♪ La la ♪",
    "1984",
)


def test_sentences_span_lines_and_cues():
    assert list_model_inputs(FILM, "srt") == [
        "We walked down to the river and waited there.",
        "Is it <g1>you</g1>?",
        "Yes.",
        "[door opens]",
        "La la",
    ]
    assert translate_document(FILM, "srt", list) == FILM
    assert translate_document(FILM, "srt").lower() == FILM.lower()


def test_long_pause_ends_sentence():
    assert list_model_inputs(create_subtitles("We walked", "and left.", step=10), "srt") == [
        "We walked",
        "and left.",
    ]


@pytest.mark.parametrize(
    ("output", "cues"),
    [
        ("Als es regnete, gingen wir alle heim.", ["Als es regnete,", "gingen wir alle heim."]),
        ("雨が降ったので、家に帰った。", ["雨が降ったので、", "家に帰った。"]),
        ("Regen.", ["Regen.", "Regen."]),
    ],
)
def test_translation_is_distributed_with_no_empty_cue(output, cues):
    text = create_subtitles("When it began to rain", "we all went home.")
    assert translate_document(text, "srt", create_scripted_translator(output)) == create_subtitles(
        *cues
    )


@pytest.mark.parametrize("seed", range(20))
def test_random_translation_preserves_timings_and_tags(seed):
    def get_structure(text):
        cues = [cue.split("\n", 2) for cue in text.split("\n\n")]
        return [(*cue[:2], re.findall(r"</?\w[^<>]*>|\{\\|-->", cue[2])) for cue in cues]

    result = translate_document(
        FILM, "srt", create_random_translator(seed, preserves_spans=seed < 10)
    )
    assert get_structure(result) == get_structure(FILM)


def test_accepts_nonstandard_timings_and_missing_numbers():
    text = "0:00:05.000 --> 0:00:07.5 X1:40\nHi.\n2\n0:00:08,000-->0:00:09,000\nBye."
    assert translate_document(text, "srt") == text.upper()


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (FILM.replace("02,000 -->", "02,000 ->"), 7),
        (FILM.replace("00:00:04,000 ", "0:04 "), 11),
        ("Hi", 1),
    ],
    ids=range(3),
)
def test_malformed_timing_reports_line(text, line):
    with pytest.raises(AntiphonError, match=f"line {line}:"):
        translate_document(text, "srt")


def test_translation_is_not_parsed_as_timing():
    result = translate_document(
        "1\n00:00:01,000 --> 00:00:02,000\nHi\n",
        "srt",
        create_scripted_translator("1:02:03.5 exactly"),
    )
    assert result.endswith("\n1∶02:03.5 exactly\n")
    assert translate_document(result, "srt").endswith("EXACTLY\n")
