"""Documents whose segments are stored in compressed blocks."""

import gc
import random
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from antiphon.documents import packed_list, translate_text
from antiphon.documents.formats import text_format
from antiphon.documents.packed_list import PackedList
from antiphon.text import xml_tree

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "document_memory.py"


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(packed_list, "BLOCK_SIZE", 4)
    monkeypatch.setattr(text_format, "_MAX_STORED_EDIT_CHARACTERS", 0)


@pytest.mark.parametrize("item_count", [0, 3, 4, 5, 8, 21])
def test_packed_list_matches_list(small_blocks, item_count):
    expected = [f"item {index}" for index in range(item_count)]
    packed = PackedList(expected)
    assert (list(packed), len(packed), packed[1::3]) == (expected, item_count, expected[1::3])
    indices = random.Random(1).sample(range(-item_count, item_count), item_count)
    assert [packed[index] for index in indices] == [expected[index] for index in indices]
    with pytest.raises(IndexError):
        packed[item_count]


def translate_sentences(sentences):
    return [sentence.replace("Red", "Rot") for sentence in sentences]


@pytest.mark.parametrize(
    ("format", "template"),
    [
        ("html", "<p>Red <b>item</b> {}.<br>Red again.</p><code>Blue</code>"),
        ("text", "Red item {}.\n"),
        ("text", "{{n{}, plural, one {{Red # item}} other {{Red # items}}}}\n\n"),
        ("markdown", "- Red **item** {}.\n"),
        ("srt", "{}\n00:00:01,000 --> 00:00:02,000\nRed item.\n\n"),
    ],
)
def test_packed_document_is_translated_completely(small_blocks, format, template):
    text = "".join(template.format(number) for number in range(1, 23))
    result = translate_text(text, format, translate_sentences, ("en", "de"))
    assert result == text.replace("Red", "Rot")


PLURAL_ENTRY = 'msgid "%d file {0}"\nmsgid_plural "%d files {0}"\nmsgstr[0] ""\nmsgstr[1] ""\n\n'


@pytest.mark.parametrize(
    ("format", "template"),
    [
        ("po", PLURAL_ENTRY),
        ("po", '#, c-format\nmsgid "Red %s\\n\\nRed %d {0}"\nmsgstr ""\n\n'),
        ("yaml", "k{0}:\n  one: One file\n  other: '%{{count}} files'\nr{0}: Red\n"),
        ("markdown", '<p>Red {0}</p>\n\n!!! note "Red"\n    Red [a].\n\n[a]: b\n\n'),
    ],
)
def test_packing_does_not_change_output(request, format, template):
    text = "".join(template.format(number) for number in range(101, 107))
    expected = translate_text(text, format, translate_sentences, ("en", "ru"))
    request.getfixturevalue("small_blocks")
    assert translate_text(text, format, translate_sentences, ("en", "ru")) == expected != text


@pytest.mark.parametrize(
    ("format", "template"),
    [
        ("text", "Red item {}.\n\n"),
        ("markdown", "Red **item** {}.\n\n"),
        ("po", 'msgid "Red item {}"\nmsgstr ""\n\n'),
        ("strings", '"k{0}" = "Red item {0}";\n'),
    ],
)
def test_peak_memory_grows_by_at_most_40_bytes_per_byte(monkeypatch, format, template):
    monkeypatch.setattr(packed_list, "BLOCK_SIZE", 128)
    monkeypatch.setattr(packed_list, "_BLOCK_SIZE_DIVISOR", 1)
    monkeypatch.setattr(text_format, "_MAX_STORED_EDIT_CHARACTERS", 0)

    def measure_peak(segment_count):
        text = "".join(template.format(10_000 + number) for number in range(segment_count))
        gc.collect()
        tracemalloc.start()
        try:
            translate_text(text, format, translate_sentences, ("en", "de"))
            return len(text), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    translate_text(template.format(1), format, translate_sentences, ("en", "de"))  # Loads modules.
    # Sizes in the ratio 1 to 4 have the same load factor in dicts.
    (small_size, small_peak), (large_size, large_peak) = measure_peak(200), measure_peak(800)
    assert (large_peak - small_peak) / (large_size - small_size) <= 40


@pytest.mark.parametrize(
    ("format", "envelope", "template"),
    [
        (
            "xliff",
            "<xliff><file><body>{}</body></file></xliff>",
            "<trans-unit><source>Red é{}</source></trans-unit>",
        ),
        ("wmt", '<dataset><doc id="a"><src>{}</src></doc></dataset>', "<seg>Red é{}</seg>"),
        ("android", "<resources>{}</resources>", '<string name="k{0}">Red é{0}</string>'),
        ("csv", "en,de\n{}", "Red {},\n"),
    ],
)
def test_chunk_and_block_boundaries_do_not_change_output(
    request, monkeypatch, format, envelope, template
):
    text = envelope.format("".join(template.format(number) for number in range(12)))
    expected = translate_text(text, format, translate_sentences, ("en", "de"))
    request.getfixturevalue("small_blocks")
    monkeypatch.setattr(xml_tree, "_CHUNK_BYTES", 7)
    assert translate_text(text, format, translate_sentences, ("en", "de")) == expected
    assert expected.count("Rot") == 12


def test_overlong_html_paragraph_is_split_between_sentences():
    text, inputs = "<b>Red</b> item. " * 600, []

    def record_sentences(sentences):
        inputs.extend(sentences)
        return translate_sentences(sentences)

    result = translate_text(text, "html", record_sentences, ("en", "de"))
    assert (result, inputs) == (text.replace("Red", "Rot"), ["<g1>Red</g1> item."])


@pytest.mark.slow
@pytest.mark.parametrize("case", ["html-paragraphs", "html-one-paragraph", "xliff", "json", "docx"])
def test_memory_is_at_most_40_bytes_per_byte(case):
    output = subprocess.check_output([sys.executable, BENCHMARK, case], text=True, timeout=900)
    assert int(re.search(r"(\d+) bytes per byte", output)[1]) <= 40
