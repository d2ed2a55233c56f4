import json

import pytest

from antiphon.files import write_lines

LANGUAGES = ("--from", "xx", "--to", "yy")


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sources = [f"source {index} is here" for index in range(100)]
    sources[40] = 'source 40 "is"\there\rnow'
    (tmp_path / "raw.xx").write_bytes("\n".join([*sources, sources[0]]).encode())
    (tmp_path / "raw.yy").write_text("".join(f"target {index % 100} too\n" for index in range(101)))
    (tmp_path / "dev.tsv").write_text("xx\tyy\nSource 7 is here!\tother\n")


def test_pairs_stay_aligned(antiphon, tmp_path):
    options = "--out", "new/clean", "--scores", "scores.tsv", "--json"
    result = antiphon("clean", "--dev", "dev.tsv", "raw", *LANGUAGES, *options)
    report = json.loads(result.out)
    dropped = {rule["name"]: rule["dropped"] for rule in report["rules"] if rule["dropped"]}
    assert (report["read"], report["kept"], dropped) == (101, 99, {"overlap": 1, "duplicate": 1})
    for language in ("xx", "yy"):
        lines = (tmp_path / f"new/clean.{language}").read_text().splitlines()
        assert [int(line.split()[1]) for line in lines] == [
            index for index in range(100) if index != 7
        ]
    rows = [line.split("\t") for line in (tmp_path / "scores.tsv").read_text().splitlines()]
    assert len(rows) == 102
    assert dict(zip(rows[0], rows[8], strict=True)).items() >= {
        ("verdict", "overlap"),
        ("source_words", "4"),
        ("target_words", "3"),
    }


def test_report_shows_counts_and_examples(antiphon):
    options = "--preset", "umd", "--skip", "alignment", "--out", "clean"
    lines = antiphon("clean", "raw", *LANGUAGES, *options).lines
    assert [line.split()[:2] for line in lines if line.startswith(("dup", "ratio", "kept"))] == [
        ["duplicate", "1"],
        ["ratio", "1"],
        ["kept", "99"],
    ]
    assert "    'source 0 is here'  'target 0 too'" in lines


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--out", "raw"), "would be overwritten"),
        (("--out", "dev.tsv", "--dev", "dev.tsv"), "the name of an input"),
        (("--out", "clean", "--scores", "./clean.yy"), "also written by --out"),
        (("--out", "clean", "--scores", "raw.xx/scores"), "Cannot write"),
        (("--out", "clean", "--threads", "0"), "--threads"),
        (("--out", "clean", "--max-foreign-share", "2"), "max_foreign_share = "),
        (("--out", "directory/"), "not a directory"),
        (("--out", "clean", "--test", "absent"), "no file absent"),
        (("--out", "clean", "--min-length", "9", "--max-length", "3"), "exceeds"),
    ],
)
def test_invalid_options_change_no_files(antiphon, tmp_path, options, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = antiphon("clean", "raw", *LANGUAGES, *options)
    assert result.code != 0
    assert message in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_output_cannot_shadow_compressed_input(antiphon, tmp_path):
    for language in ("xx", "yy"):
        write_lines(f"compressed.{language}.gz", [f"in {language}"])
    assert (
        "the name of an input"
        in antiphon("clean", "compressed", *LANGUAGES, "--out", "compressed").err
    )
    assert not (tmp_path / "compressed.xx").exists()


@pytest.mark.parametrize(("flags", "kept_count"), [((), 0), (("--max-foreign-share", 0.5), 1)])
def test_aliased_flag_overrides_preset(antiphon, tmp_path, flags, kept_count):
    (tmp_path / "mixed.tsv").write_text("de\ten\nDas ist ein Haus\tThis is a 家 house\n", "utf-8")
    options = "--preset", "umd", "--skip", "alignment", "--out", "clean", "--json"
    result = antiphon("clean", "mixed.tsv", "--from", "de", "--to", "en", *options, *flags)
    assert json.loads(result.out)["kept"] == kept_count


def test_score_column_ranks_each_kind_of_noise_below_a_correct_pair(antiphon, tmp_path):
    source = "The council approved 31 new projects in the north of the city."
    targets = [
        "Der Rat genehmigte 31 neue Projekte im Norden der Stadt.",
        "Der Rat genehmigte 31 neue Projekte im Norden der Stadt.",
        "Der Rat genehmigte 75 neue Projekte im Norden der Stadt.",
        "Le conseil a approuvé 31 nouveaux projets dans le nord de la ville.",
        "Der Rat genehmigte 31.",
        source,
        "",
    ]
    (tmp_path / "noisy.en").write_text(f"{source}\n" * len(targets))
    (tmp_path / "noisy.de").write_text("".join(f"{target}\n" for target in targets))
    antiphon("clean", "noisy", "--from", "en", "--to", "de", "--out", "out", "--scores", "s.tsv")
    header, *rows = (line.split("\t") for line in (tmp_path / "s.tsv").read_text().splitlines())
    correct, duplicate, *noisy = (float(row[header.index("score")]) for row in rows)
    assert 1 > correct == duplicate > max(noisy) and min(noisy) >= 0 and len(noisy) == 5
