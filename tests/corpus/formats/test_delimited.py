import csv
import io
import random

import pytest

from antiphon.errors import AntiphonError

PAIRS = [("Heute regnet es nicht.", "It is not raining today."), ("Wo ist er?", "Where is he?")]


def format_table(head, row):
    return head + "".join(row.format(de=de, en=en, k=k) + "\n" for k, (de, en) in enumerate(PAIRS))


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("c.tsv", "", "{de}\t{en}"),
        ("c.txt", "", "{en}\t{de}"),
        ("c.txt", "", "{de} ||| {en}"),
        ("c.tsv", "", "{en}\t{de}\tShared under a free licence by user {k}"),
        ("c.tsv", "", "http://example.org/{k}\t{en}\t{de}\t0.{k}"),
        ("c.tsv", "", "de\ten\t{de}\t{en}"),
        ("c.csv", "My sentences\n\n", "{de},{en}"),
        ("c.CSV", "EN-us;DE_de\r\n", "{en};{de}\r"),
        ("c.csv", "sep=;\nid;de;en\n", "{k};{de};{en}\n;;"),
        ("c.csv", "Exported,today\n,,\nEnglish,Notes,Deutsch\n", "{en},,{de}"),
        ("c.csv", "Target text, Source\n", '"{en}", "{de}"'),
        ("c.csv", "source,en_speaker,en_sentence,de_sentence\n", "web,Ann {k},{en},{de}"),
        ("c.csv", '"de","en"\n', '"{de}","{en}","a note"'),
        ("c.csv", "de\ten\n", "{de}\t{en}"),
        ("c.tsv#Antwort,frage", "Frage\tAntwort\n", "{en}\t{de}"),
        ("c.tsv#3,1", "", "{en}\t{en}\t{de}"),
        ("c.tsv#3,1", "en\ten\tde\n", "{en}\tother {k}\t{de}"),
    ],
)
def test_layouts(read, name, head, row):
    assert read(name, format_table(head, row)) == PAIRS


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", "\t,;")
def test_csv_module_output_round_trips(read, delimiter, quoting):
    rng = random.Random(1)
    fragments = ["a", "b c", '"', ",", ";", "\t", "\n", "語", "'"]
    for _ in range(20):
        rows = [
            [f"{side}{''.join(rng.choices(fragments, k=rng.randrange(4)))}{k}" for side in "xy"]
            for k in range(30)
        ]
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([["de", "en"], *rows])
        pairs = read("c.tsv" if delimiter == "\t" else "c.csv", text.getvalue())
        assert [[side.split() for side in pair] for pair in pairs] == [
            [side.split() for side in row] for row in rows
        ]


@pytest.mark.parametrize(
    "rows",
    [
        [("„Ja.“", '"Yes."'), ("Nein", "No")],
        [('"Erst dies.', "“First this."), ('Dann das."', "Then that.”")],
        [("Sie: „Ja“", 'She: "Yes"'), ('"A" und "B"', '"A" and "B"')],
    ],
)
def test_quotation_marks_in_unquoted_tsv_are_text(read, rows):
    assert read("c.tsv", "de\ten\n" + "".join(f"{de}\t{en}\n" for de, en in rows)) == rows


def test_quoting_is_detected_late_in_file(read):
    text = "de\ten\n" + "a\tb\n" * 3000 + '"Sag ""ja"""\t"Say\nyes"\n'
    assert read("c.tsv", text)[-1] == ('Sag "ja"', "Say yes")


def test_unknown_languages_use_column_order_and_keep_empty_cells(read):
    assert read("c.tsv", "\tb\nc\td\n", ("xx", "yy")) == [("", "b"), ("c", "d")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.csv", "de,en\na,b\nJa, gut,Yes\n", r"c\.csv, line 3: 3 cells where 2"),
        ("c.tsv", "de\ten\na\tb\nalone\n", r"c\.tsv, line 3: 1 cells where 2"),
        ("c.csv", 'de,en\n"a\nb",c\n"open,d\ne,f\n', r"c\.csv, line 4: the quoting"),
        ("c.csv", "fr,en\nOui,Yes\n", r"cannot determine which.*1 'fr', 2 'en'.*c\.csv#1,2"),
        ("c.csv", "id,de\n1,Ja\n", "cannot determine which"),
        ("c.csv", "de,en-GB,en-US\na,b,c\n", "cannot determine which"),
        ("c.tsv", format_table("", "{de}\t{en}\t{en}"), "cannot determine which"),
        ("c.csv#de,fr", "de,en\na,b\n", "cannot find the columns de and fr"),
        ("c.csv", "de,en\ra,b\r", "CR alone"),
    ],
)
def test_invalid_table_is_rejected(read, name, text, message):
    with pytest.raises(AntiphonError, match=message):
        read(name, text)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("ID,English,Bahasa Indonesia\n1,Thank you,Terima kasih\n", "id"),
        ("No.,English,Bokmål\n1,Thank you,Takk\n", "no"),
        ("English,French\nThank you,Merci\n", "de"),
        ("English,Chinese (Simplified)\nThank you,谢谢\n", "zh-TW"),
    ],
)
def test_unrelated_column_is_not_matched_to_language(read, text, language):
    with pytest.raises(AntiphonError, match="cannot determine which columns"):
        read("c.csv", text, ("en", language))


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("no,id,en\n1,Terima kasih,Thanks\n", "id", "Terima kasih"),
        ("Traditional Chinese,English\n謝謝,Thanks\n", "zh", "謝謝"),
        ("Chinese (Simplified),Chinese (Traditional),English\n谢谢,謝謝,Thanks\n", "zh-TW", "謝謝"),
    ],
)
def test_similar_labels_are_distinguished(read, text, language, expected):
    assert read("c.csv", text, ("en", language)) == [("Thanks", expected)]
