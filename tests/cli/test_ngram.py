from antiphon.corpus.ngrams import NgramModel


def test_tiny_text_uses_fixed_discounts_with_warning(antiphon):
    result = antiphon("ngram", "--order", 3, stdin="a b\na b\n")
    assert result.lines[:4] == ["\\data\\", "ngram 1=5", "ngram 2=3", "ngram 3=2"]
    assert result.lines[-1] == "\\end\\"
    assert "fixed discounts" in result.err


def test_blank_lines_are_skipped_and_counted(antiphon):
    result = antiphon("ngram", stdin="\na b\r\n \nb\n\n")
    assert result.out == antiphon("ngram", stdin="a b\nb").out
    assert "skipped 3 blank" in result.err


def test_raw_text_is_tokenized_and_output_is_compressed(antiphon, tmp_path):
    antiphon("ngram", "--text", "units", "--output", tmp_path / "m.arpa.gz", stdin="Hi, 世界\r\n")
    model = NgramModel.read_arpa(tmp_path / "m.arpa.gz")
    assert model.order == 5
    assert [word.decode() for word in model.vocabulary.words[3:]] == ["hi", ",", "世", "界"]
