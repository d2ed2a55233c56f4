import textwrap

import pytest
from documents.translators import create_scripted_translator, list_model_inputs, translate_document

SENTENCES = [
    "On the first morning of the fair we walked down to the river with Anna Karlsson and Tom.",
    "Nobody had told us that the bridge was closed.",
    "We waited until noon, and then I asked a man in a small boat to take us over to Oxford.",
]


@pytest.mark.parametrize("max_width", range(24, 100, 5))
def test_hard_wrapped_paragraph_is_unwrapped_and_rewrapped(max_width):
    text = textwrap.fill(
        " ".join(SENTENCES), max_width, initial_indent="  ", subsequent_indent="  "
    )
    assert list_model_inputs(text, "text") == SENTENCES
    assert translate_document(text, "text") == text.upper()
    longer = translate_document(text, "text", lambda texts: [f"{s[:-1]} once more." for s in texts])
    assert all(line.startswith("  ") and len(line) <= max_width for line in longer.split("\n"))


def test_one_paragraph_per_line_keeps_lines():
    lines = ["A heading", " ".join(SENTENCES), "Another heading with no stop", *SENTENCES, "iPhone"]
    result = translate_document(
        "\n".join(lines), "text", lambda texts: [s + " x" * 40 for s in texts]
    )
    assert [line[:9] for line in result.split("\n")] == [(line + " x" * 9)[:9] for line in lines]


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("apples\npears and plums\nfigs", ["apples", "pears and plums", "figs"]),
        ("Dear Ann\nIt rained.", ["Dear Ann", "It rained."]),
        ("Title\n=====\nIt rained.", ["Title", "It rained."]),
        (
            "- buy milk and\n  some eggs.\n- go home\n2) rest",
            ["buy milk and some eggs.", "go home", "rest"],
        ),
        ("> It rained and\n> we left.", ["It rained and we left."]),
        ("Name\tPrice in euros     Total", ["Name", "Price in euros", "Total"]),
        (">>> print(a)\nhello\n\ndef f(x):\n    return x\n\nDelete file(s)", ["Delete file(s)"]),
        ("\x1b[1mStop\x1b[0m\x0cnow", ["Stop", "now"]),
    ],
)
def test_layout_is_excluded_from_sentences(text, sentences):
    assert list_model_inputs(text, "text") == sentences


def test_japanese_wrapping_adds_no_spaces_and_follows_kinsoku():
    text = "昨日は朝から雨が降ってい\nたので図書館に行った。帰\nる。\n"
    assert list_model_inputs(text, "text", ("ja", "zh")) == [
        "昨日は朝から雨が降っていたので図書館に行った。",
        "帰る。",
    ]
    result = translate_document(
        text, "text", create_scripted_translator("雨" * 12 + "。", "走。"), ("ja", "zh")
    )
    assert result == "雨" * 11 + "\n雨。走。\n"


def test_newline_in_model_output_becomes_space():
    assert (
        translate_document("Hi\n\nBye\n", "text", create_scripted_translator("a\nb", "c\u2028d"))
        == "a b\n\nc d\n"
    )


def test_placeholder_line_is_not_joined():
    text = "The file that you chose could not be opened by the program\n%s\nTry again."
    assert translate_document(text, "text") == text.upper().replace("%S", "%s")


def test_lone_carriage_return_is_preserved():
    assert translate_document("One\rTwo\nThree\n", "text") == "ONE\rTWO\nTHREE\n"
