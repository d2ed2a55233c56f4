from antiphon.files import write_lines

SOURCES = ["das Haus", "das Buch", "", "ein\u2028Buch", "das Haus ist klein"]
TARGETS = ["the house", "the book", "x", "a book", "the house is very small"]


def run_align(antiphon, directory, sources, targets, *flags):
    write_lines(directory / "c.de", sources)
    write_lines(directory / "c.en", targets)
    return antiphon("align", directory / "c", "--from", "de", "--to", "en", *flags)


def test_output_has_one_line_per_pair(antiphon, tmp_path):
    result = run_align(antiphon, tmp_path, SOURCES, TARGETS, "--text", "words")
    assert result.lines[:4] == ["0-0 1-1", "0-0 1-1", "", "0-0 1-1"]
    assert len(result.lines) == 5
    assert "1 of 5 pairs" in result.err


def test_scores_and_tokens_add_columns(antiphon, tmp_path):
    result = run_align(antiphon, tmp_path, ["Ja!", ""], ["Yes!", "x"], "--scores", "--tokens")
    first, second = (line.split("\t") for line in result.lines)
    assert [first[0], *first[3:]] == ["0-0 1-1", "ja !", "yes !"]
    assert -5 < float(first[1]) == float(first[2]) < 0
    assert second == ["", "-inf", "-inf", "", "x"]


def test_line_count_mismatch_is_rejected(antiphon, tmp_path):
    result = run_align(antiphon, tmp_path, SOURCES, TARGETS[:4])
    assert (result.code, result.out) == (1, "")
    assert "c.de has 5 lines" in result.err


def test_token_columns_prevent_formula_injection(antiphon, tmp_path):
    result = run_align(antiphon, tmp_path, ["=1+1"], ['"@a" b'], "--text", "words", "--tokens")
    assert result.lines[0].split("\t")[1:] == [" =1+1", ' "@a" b']


def test_tokens_with_pipe_is_rejected_before_training(antiphon):
    result = antiphon("align", "-", "--from", "de", "--to", "en", "--tokens", stdin="a\tb\n")
    assert "save the pipe to a file" in result.err
