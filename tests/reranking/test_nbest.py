import gzip
import random

import pytest

from antiphon.errors import AntiphonError
from antiphon.files import write_lines
from antiphon.reranking.candidates import Candidate
from antiphon.reranking.moses_format import read_weights, write_weights
from antiphon.reranking.nbest import format_nbest_lines, read_nbest


@pytest.fixture
def parse_text(tmp_path):
    def parse_text(text, reader=lambda path: list(read_nbest(path))):
        (tmp_path / "file").write_bytes(text.encode() if isinstance(text, str) else text)
        return reader(tmp_path / "file")

    return parse_text


@pytest.mark.parametrize(
    ("line", "features"),
    [
        ("0 ||| a b ||| LM= -1 TM= -2 -3 ||| -4", {"LM": -1, "TM.0": -2, "TM.1": -3}),
        ("0||| a b  ||| lm: -1 tm: -2 -3 ||| -4", {"lm": -1, "tm.0": -2, "tm.1": -3}),
        ("0 ||| a b ||| LM= -1 ||| -4 ||| 0-1=0-1 2=2 ||| 0-0 1-1 ", {"LM": -1}),
        ("0 ||| a b ||| F0=-1.5 ||| -4", {"F0": -1.5}),
        ("0 ||| a b ||| 0-0 1-1 ||| WordScores= -1 -2 ||| F0= -1 ||| -4", {"F0": -1}),
        ("0 ||| a b ||| 0.9,0.1 1e-05,1 ||| F0= -1 ||| -4", {"F0": -1}),
        ("0 ||| a b ||| WordScores= -1 -2 ||| F0= -1 F1= 2e-3 ||| -4", {"F0": -1, "F1": 0.002}),
        ("0 ||| a b ||| -1 -2 ||| -4", {"F0": -1, "F1": -2}),
        ("0|||a b||||||-4", {}),
    ],
)
def test_moses_and_marian_variants_parse(parse_text, line, features):
    assert parse_text(line) == [[Candidate("a b", features, -4)]]


def test_output_is_in_moses_format():
    candidate = Candidate("a\nb", {"LM": -1.5, "TM.0": -2.0, "TM.1": 3.0}, -4.25)
    assert list(format_nbest_lines(7, [candidate])) == ["7 ||| a b ||| LM= -1.5 TM= -2 3 ||| -4.25"]


def test_random_candidates_round_trip(tmp_path):
    rng = random.Random(1)
    parts = ["|||", "|||", "|", " ", " ", "a", "0-0", "-1", "F0= 1", "WordScores= 1", "&#124;"]
    names = ["a", "a.0", "a.1", "b.0", "b.1", "b.2", "c_d", "雨:"]

    def generate_candidate():
        text = "".join(rng.choices(parts, k=rng.randrange(7))).strip()
        features = {name: rng.gauss(0, 1) for name in rng.sample(names, rng.randrange(9))}
        return Candidate(text, features, rng.choice([1.5e-7, -3.0, 0.0]))

    lists = [[generate_candidate() for _ in range(rng.randrange(1, 5))] for _ in range(1000)]
    lists.append([Candidate("a ||| b"), Candidate("a | b")])
    write_lines(
        tmp_path / "n",
        (
            line
            for index, candidates in enumerate(lists)
            for line in format_nbest_lines(index, candidates)
        ),
    )
    assert list(read_nbest(tmp_path / "n")) == lists


def test_skipped_sentence_id_yields_empty_candidate(parse_text):
    lists = parse_text("1 ||| a ||| ||| 0\n1 ||| b ||| ||| 0\n\n3 ||| c ||| ||| 0\n")
    assert [[candidate.text for candidate in candidates] for candidates in lists] == [
        [""],
        ["a", "b"],
        [""],
        ["c"],
    ]


def test_encoding_and_line_endings_do_not_change_result(parse_text):
    text = "0 ||| 雨 ||| F0= -1 ||| -1\n1 ||| b ||| F0= -2 ||| -2\n"
    forms = [text.replace("\n", "\r\n"), text[:-1], text.encode("utf-8-sig"), text.encode("utf-16")]
    for form in [*forms, gzip.compress(text.encode())]:
        assert parse_text(form) == parse_text(text)


def test_reader_is_lazy(parse_text):
    first = parse_text(
        "0 ||| a ||| ||| 0\n1 ||| b ||| ||| 0\nbad\n", lambda path: next(read_nbest(path))
    )
    assert first == [Candidate("a")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("just text", "is not `number"),
        ("1 ||| cut ||| F0= -1", "is not `number"),
        ("1 ||| cut ||| F0= -1 ||| ", "is not `number"),
        ("-1 ||| a ||| F0= 1 ||| 0", "is not `number"),
        ("1 ||| a ||| F0= nan ||| 0", "'nan' is not a finite number"),
        ("1 ||| a ||| F0= 1,5 ||| 0", "'1,5' is not a finite number"),
        ("1 ||| a ||| F0= F1= 1 ||| 0", "'F0' has no value"),
        ("1 ||| a ||| F0= 1 = 3 ||| 0", "'=' is not a feature's name"),
        ("1\x1d||| a ||| F0= x ||| 0", "'x' is not a finite number"),
        ("0 ||| a ||| F0= 1 ||| 0", "sentence 0 comes after sentence 1"),
        ("1 ||| a ||| F0= 1 ||| 0\r2 ||| b ||| F0= 1 ||| 0", "bare CR"),
        ("99999999999 ||| a ||| F0= 1 ||| 0", "skips over"),
    ],
)
def test_malformed_line_error_has_line_number(parse_text, line, message):
    with pytest.raises(AntiphonError, match=f"file, line 2: .*{message}"):
        parse_text(f"1 ||| a ||| F0= 1 ||| 0\n{line}\n")


def test_unparsable_feature_name_is_rejected():
    with pytest.raises(AntiphonError, match="one word"):
        list(format_nbest_lines(0, [Candidate("a", {"two words": 1})]))


def test_weights_round_trip_exactly(tmp_path):
    weights = {"L2R": 1 / 3, "tm.0": -1e-20, "tm.1": 0.0, "2nd": 4.0}
    write_weights(tmp_path / "weights", weights)
    assert read_weights(tmp_path / "weights") == weights


@pytest.mark.parametrize(
    "text",
    [
        "# tuned\nLM= 0.5\n\nTM= 1 -2\n",
        "\ufeffLM = 0.5\r\nTM\t1\t-2",
        "LM=0.5 TM= 1 -2\n",
        "LM= 0.5\nTM= 1\nTM= -2\n",
        "[feature]\nKENLM name=LM path=x\n[weight]\nLM= 0.5\nTM= 1 -2\n[threads]\n4\n",
    ],
)
def test_weights_file_variants_parse(parse_text, text):
    assert parse_text(text, read_weights) == {"LM": 0.5, "TM.0": 1, "TM.1": -2}


@pytest.mark.parametrize(
    ("text", "message"),
    [("a= 1\nb= 0,5\n", "line 2: '0,5'"), ("a\n", "line 1"), ("", "no weights")],
)
def test_malformed_weights_are_rejected(parse_text, text, message):
    with pytest.raises(AntiphonError, match=message):
        parse_text(text, read_weights)
