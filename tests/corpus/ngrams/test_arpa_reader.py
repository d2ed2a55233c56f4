import gzip
import math

import pytest

from antiphon.corpus.ngrams import NgramModel
from antiphon.errors import AntiphonError

# As other toolkits write: no <unk>, -99 for <s>, zero backoffs left out, and "b </s>" pruned away.
ARPA = """A comment.

\\data\\
ngram 1=4
ngram  2=   2
ngram 3=1

\\1-grams:
-0.5\t</s>
-99\t<s>\t-0.25
-7.5e-1\ta\t0.125
-1\tb

\\2-grams:
-.25\t<s> a\t-2
-0.125\ta b\t-4.

\\3-grams:
-0.0625\ta b </s>

\\end\\
"""


def read_model(directory, data):
    (directory / "m.arpa").write_bytes(data)
    return NgramModel.read_arpa(directory / "m.arpa")


@pytest.mark.parametrize(
    "data",
    [
        ARPA.encode(),
        ARPA.replace("\n", "\r\n").encode("utf-8-sig"),
        ARPA.replace("\t", " ").replace("\n", " \n\n").rstrip().encode("utf-16"),
        ARPA.replace("-99", "-inf").encode(),
        gzip.compress(ARPA.encode()),
    ],
)
def test_supported_variants_give_same_scores(data, tmp_path):
    expected = [-0.25 + (-2 - 0.125) - 0.0625, (-0.25 - 1) - 0.5, (-0.25 - 100) - 0.5]
    assert read_model(tmp_path, data).scores(["a b", "b", "?"]) / math.log(10) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "data", "not ARPA"),
        ("\\end\\", "", "truncated"),
        ("ngram 3=1", "ngram 4=1", "line 6: expected 'ngram 3=COUNT'"),
        ("ngram 1=4", "ngram 1=5", "line 14: the section above has 4 1-grams.* declares 5"),
        ("\\2-grams:", "\\3-grams:", r"line 14: expected \\2-grams:"),
        ("-0.5\t</s>", "-0.5\tc", "line 14: .* lack </s>"),
        ("-1\tb", "-1,5\tb", "line 12: .*-1,5.* log-probability"),
        ("-1\tb", "0.5\tb", "line 12: .* 0 or less"),
        ("-1\tb", "-\tb", "line 12: .* log-probability"),
        ("-1\tb", "-1\tb\tnan", "line 12: .* not a number"),
        ("-1\tb", "-1\ta", "line 12: .* repeats"),
        ("-1\tb", "-1\t<s>", "line 12: .* repeats"),
        ("a b\t-4.", "<s> a", "line 16: .* repeats"),
        ("a b\t-4.", "a", "line 16: .* 2 word"),
        ("a b\t-4.", "a c", "line 16: .* not among the 1-grams"),
        ("a b </s>", "b a </s>", "line 19: .* lacks its context"),
    ],
)
def test_malformed_file_error_has_line_number(old, new, message, tmp_path):
    with pytest.raises(AntiphonError, match=rf"m\.arpa.*{message}"):
        read_model(tmp_path, ARPA.replace(old, new).encode())


def test_line_numbers_are_correct_across_blocks(tmp_path):
    rows = "".join(f"-5\tword{index}\n" for index in range(40_000))
    with pytest.raises(AntiphonError, match=r"line 40012: .* repeats"):
        read_model(tmp_path, ARPA.replace("-1\tb", f"{rows}-1\tword7").encode())
