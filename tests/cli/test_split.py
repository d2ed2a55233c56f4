import pytest

from antiphon.corpus.reading import read_pairs, write_pairs

LANGUAGES = ("xx", "yy")
SPLIT = ("split", "all", "--from", "xx", "--to", "yy", "--out", "data")
PAIRS = [(f"source {index}", f"target {index}") for index in range(100)]


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pairs(
        "all", LANGUAGES, PAIRS + [(source.upper(), f"{target}!") for source, target in PAIRS]
    )


@pytest.mark.parametrize(("options", "held_out_size"), [((), 10), (("--held-out", 30), 30)])
def test_each_sentence_goes_to_one_split(antiphon, options, held_out_size):
    assert antiphon(*SPLIT, *options).code == 0
    splits = [list(read_pairs(f"data/{name}", LANGUAGES)) for name in ("train", "dev", "test")]
    assert [len(split) for split in splits] == [
        200 - 4 * held_out_size,
        held_out_size,
        held_out_size,
    ]
    distinct = [
        {(source.lower(), target.rstrip("!")) for source, target in split} for split in splits
    ]
    assert sorted(pair for split in distinct for pair in split) == sorted(PAIRS)


@pytest.mark.parametrize("held_out_size", [50, 60])
def test_small_corpus_is_rejected_without_output(antiphon, tmp_path, held_out_size):
    assert "too few distinct pairs" in antiphon(*SPLIT, "--held-out", held_out_size).err
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("name", ["test.yy", "dev.xx.gz"])
def test_existing_split_is_not_overwritten(antiphon, tmp_path, name):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / name).write_text("existing\n")
    assert f"{name} exists" in antiphon(*SPLIT).err
    assert [path.read_text() for path in (tmp_path / "data").iterdir()] == ["existing\n"]


def test_pipe_is_rejected(antiphon):
    assert "save the pipe to a file" in antiphon("split", "-", *SPLIT[2:], stdin="a\tb\n").err
