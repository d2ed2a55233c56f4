from antiphon.files import write_lines


def test_pool_is_read_from_pipe_with_encoding(antiphon, tmp_path):
    (tmp_path / "domain").write_bytes("雨が降る。\n雨が強い。\n".encode("shift_jis"))
    pool = "卵を焼く。\n\n雨が降った。\n卵を焼く。\n".encode("shift_jis")
    flags = "--in-domain", tmp_path / "domain", "--lang", "ja", "--encoding", "shift_jis"
    result = antiphon("select", "-", *flags, "--keep", 3, stdin=pool)
    assert result.lines == ["雨が降った。", "卵を焼く。"]
    assert "Kept 2, not 3" in result.err


def test_line_separators_are_replaced_in_output(antiphon, tmp_path):
    write_lines(tmp_path / "pool", ["a\u2028b\x85c\rd"])
    result = antiphon("select", tmp_path / "pool", "--in-domain", "-", "--keep", 1, stdin="a b\n")
    assert result.out == "a b c d\n"
