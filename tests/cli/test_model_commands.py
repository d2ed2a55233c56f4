"""The commands that result models: score, rescore, combine, translate and backtranslate."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from fixtures import LANGUAGES, generate_toy_pairs, save_random_model, write_toy_corpus

import antiphon as library
from antiphon.corpus.reading import read_pairs
from antiphon.files import write_lines
from antiphon.reranking.nbest import read_nbest
from antiphon.system import backtranslation
from antiphon.system.system import System

SOURCES, TARGETS = map(list, zip(*generate_toy_pairs(12), strict=True))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    return {
        "L2R": save_random_model(directory / "forward", seed=1),
        "R2L": save_random_model(directory / "backward", seed=2, right_to_left=True, subwords=True),
        "T2S": save_random_model(directory / "reverse", seed=3, languages=LANGUAGES[::-1]),
    }


def test_score_writes_one_line_per_pair(models, tmp_path, antiphon):
    separator_text = "ka\u2028mi\u2029to\x85su\x0cne\x1cho\rra"
    (tmp_path / "c.xx").write_bytes(f"{separator_text}\n\nka\n".encode())
    (tmp_path / "c.yy").write_bytes(b"red\nsea\n\n")
    scores = antiphon("score", models["L2R"], "--corpus", tmp_path / "c").lines
    expected = library.load(models["L2R"]).score(
        ["ka mi to su ne ho ra", "", "ka"], ["red", "sea", ""]
    )
    assert list(map(float, scores)) == pytest.approx(expected, abs=1e-5)


def test_rescore_adds_forced_scores_in_both_directions(models, tmp_path, antiphon):
    source, nbest, out = (tmp_path / name for name in ("source", "nbest", "out"))
    write_lines(source, SOURCES)
    antiphon("translate", models["L2R"], "--input", source, "--nbest", 3, "--output", nbest)
    features = [f"--feature={name}={models[name]}" for name in ("R2L", "T2S")]
    assert antiphon("rescore", nbest, "--source", source, *features, "--output", out).code == 0
    pairs = [
        (text, candidate)
        for text, candidates in zip(SOURCES, read_nbest(out), strict=True)
        for candidate in candidates
    ]
    sources, texts = [text for text, _ in pairs], [candidate.text for _, candidate in pairs]
    for name, sides in {
        "L2R": (sources, texts),
        "R2L": (sources, texts),
        "T2S": (texts, sources),
    }.items():
        expected = library.load(models[name]).score(*sides)
        assert [candidate.features[name] for _, candidate in pairs] == pytest.approx(
            expected, abs=1e-3
        )


def test_rescore_rejects_source_count_mismatch(models, tmp_path, antiphon):
    write_lines(tmp_path / "source", SOURCES)
    arguments = ["--source", tmp_path / "source", "--feature", f"A={models['L2R']}"]
    result = antiphon("rescore", *arguments, stdin="0 ||| red ||| F0= -1 ||| -1\n")
    assert (result.code, result.out) == (1, "")
    assert "for 1 sentences" in result.err and "12 lines" in result.err


def test_combine_pools_models_with_different_vocabularies(models, tmp_path, antiphon):
    generators = ["--generator", models["L2R"], "--generator", models["R2L"]]
    options = ["--feature", f"T2S={models['T2S']}", "--dev", write_toy_corpus(tmp_path / "dev", 20)]
    assert antiphon("combine", *generators, *options, "--out", tmp_path / "system").code == 0
    system = library.load(tmp_path / "system")
    (pooled,) = system.candidates(SOURCES[:1])
    separate_lists = [
        library.load(models[name]).candidates(SOURCES[:1])[0] for name in ("L2R", "R2L")
    ]
    assert {candidate.text for candidate in pooled} <= {
        candidate.text for candidates in separate_lists for candidate in candidates
    }
    assert {candidate.text for candidate in separate_lists[0]} <= {
        candidate.text for candidate in pooled
    }
    for candidate in pooled:
        assert candidate.score == pytest.approx(
            sum(system.weights[name] * value for name, value in candidate.features.items())
        )
    assert [candidate.score for candidate in pooled] == sorted(
        (candidate.score for candidate in pooled), reverse=True
    )
    with ThreadPoolExecutor(4) as pool:
        concurrent_results = [
            text for (text,) in pool.map(system.translate, ([text] for text in SOURCES))
        ]
    assert concurrent_results == system.translate(SOURCES)


@pytest.mark.parametrize("languages", [LANGUAGES, ("en-US", "en-GB"), ("zh-CN", "zh-TW")])
def test_combine_rejects_reverse_model_as_generator(languages, tmp_path, antiphon):
    forward = save_random_model(tmp_path / "forward", languages=languages)
    reverse = save_random_model(tmp_path / "reverse", languages=languages[::-1])
    generators = ["--generator", forward, "--generator", reverse]
    result = antiphon("combine", *generators, "--out", tmp_path / "system")
    assert result.code == 1 and "translates the other way" in result.err
    assert not (tmp_path / "system").exists()


def test_combine_writes_into_empty_working_directory(models, tmp_path, antiphon, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert antiphon("combine", "--generator", models["L2R"], "--out", ".").code == 0
    assert len(antiphon("translate", ".", stdin="ka mi\n").lines) == 1


def test_nbest_increases_beam_size_and_texts_are_distinct(models, tmp_path, antiphon):
    arguments = ["--nbest", 50, "--beam", 5, "--output", tmp_path / "out"]
    antiphon("translate", models["R2L"], *arguments, stdin="ka mi to\n")
    (candidates,) = read_nbest(tmp_path / "out")
    assert 10 < len(candidates) == len({candidate.text for candidate in candidates})


def test_translate_splits_lines_only_at_line_feed(models, antiphon):
    result = antiphon(
        "translate", models["L2R"], stdin="ka\u2028mi\u2029to\x85su\x0cne\x1cho\rra\n"
    )
    assert result.out.splitlines() == library.load(models["L2R"]).translate(
        ["ka mi to su ne ho ra"]
    )


def test_backtranslate_does_not_overwrite_corpus(models, tmp_path, antiphon):
    news = write_toy_corpus(tmp_path / "news", 5)
    result = antiphon("backtranslate", models["T2S"], "--input", f"{news}.yy", "--out", news)
    assert (result.code, list(read_pairs(news, LANGUAGES))) == (1, generate_toy_pairs(5))


def test_backtranslate_resumes_after_failure(models, tmp_path, antiphon, monkeypatch):
    monkeypatch.setattr(backtranslation, "TRANSLATION_CHUNK_SIZE", 4)
    translate, chunk_starts = System.translate, []

    def fail_on_third_chunk(system, lines, **search):
        chunk_starts.append(lines[0])
        if len(chunk_starts) == 3:
            raise library.AntiphonError("stopped")
        return translate(system, lines, **search)

    monkeypatch.setattr(System, "translate", fail_on_third_chunk)
    write_lines(tmp_path / "mono", TARGETS)
    arguments = [
        "backtranslate",
        models["T2S"],
        "--input",
        tmp_path / "mono",
        "--sample",
        5,
        "--tag",
    ]
    assert [antiphon(*arguments, "--out", tmp_path / "out").code for _ in range(2)] == [1, 0]
    assert chunk_starts == [TARGETS[0], TARGETS[4], TARGETS[8], TARGETS[8]]
    sources = translate(library.load(models["T2S"]), TARGETS, sample=5)
    expected = [(f"<BT> {source}", target) for source, target in zip(sources, TARGETS, strict=True)]
    assert list(read_pairs(tmp_path / "out", LANGUAGES)) == expected
