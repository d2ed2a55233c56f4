"""Whole builds, on the toy language pair."""

import json
import re
import shutil

import pytest
from fixtures import LANGUAGES, SET_FLAGS, SETTINGS, generate_toy_pairs, write_toy_corpus

import antiphon as library
from antiphon.corpus.reading import read_pairs, write_pairs
from antiphon.files import read_lines, write_lines
from antiphon.metrics.scores import bleu
from antiphon.metrics.significance import paired_bootstrap
from antiphon.recipes.publishing import publish_report
from antiphon.recipes.report.rendering import format_summary, render_report
from antiphon.recipes.stages.importing import import_corpora
from antiphon.runtime.config import Runtime
from antiphon.workflow.stage import StageContext

HTML_SOURCE = "<script>alert(1)</script> ka mi"
LANGUAGE_FLAGS = ["--from", "xx", "--to", "yy"]


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    long = ("ka " * 5000, "red " * 5000)
    write_pairs(
        directory / "train", LANGUAGES, [*generate_toy_pairs(800), (HTML_SOURCE, HTML_SOURCE), long]
    )
    write_pairs(
        directory / "test",
        LANGUAGES,
        [(HTML_SOURCE, "red cat"), *generate_toy_pairs(40, seed=1), ("", "")],
    )
    return directory


def run_build(data_directory, output_directory, *settings, recipe="default", **options):
    corpora = {
        "source": "xx",
        "target": "yy",
        "train": data_directory / "train",
        "test": data_directory / "test",
    }
    settings = [*SETTINGS, "training.steps=50", *settings]
    return library.build(
        recipe, out=output_directory, settings=settings, **{"threads": 1} | corpora | options
    )


@pytest.fixture(scope="module")
def finished_build(data_directory, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("built")
    run_build(data_directory, output_directory)
    return output_directory


def test_report_steps_go_from_best_single_model_to_system(finished_build):
    report = json.loads((finished_build / "report.json").read_text())
    forward_models = [model for model in report["models"] if "dev_bleu" in model]
    best = max(forward_models, key=lambda model: model["dev_bleu"])
    first, *_, last = report["steps"]
    assert (best["name"] in first["name"], first["bleu"]) == (True, best["test_bleu"])
    assert (last["name"], report["oracle_bleu"] > last["bleu"] > 0) == ("Finished system", True)
    assert all({"name", "bleu", "chrf"} <= step.keys() for step in report["steps"])


def test_report_gives_each_step_its_own_name_gain_and_p(finished_build):
    report = json.loads((finished_build / "report.json").read_text())
    *_, previous, last = report["steps"]
    previous_stem = "-".join(re.findall(r"\w+", previous["name"].lower()))
    before, after, references = (
        list(read_lines(finished_build / "translations" / f"{stem}.txt"))
        for stem in (previous_stem, "system", "reference")
    )
    gain = bleu(after, [references], "yy").value - bleu(before, [references], "yy").value
    p_value = paired_bootstrap(before, after, [references], "yy")
    assert (last["gain"], last["gain_p"]) == pytest.approx((gain, p_value))
    name = "+ n-gram language model, phrase coverage, spliced candidates"
    for text in (render_report(report), "\n".join(format_summary(report))):
        row = text.partition(name)[2].partition("Finished system")[0]
        assert f"{gain:+.2f}" in row and f"{p_value:.3f}" in row


def test_report_gives_each_step_its_cost(finished_build):
    report = json.loads((finished_build / "report.json").read_text())
    steps, beam_size = report["steps"], report["settings"]["search"]["beam"]
    # One model, two, then R2L and T2S as scorers, and then R2L as a second generator.
    expected_passes = [5, *(beam_size * count for count in (2, 3, 4, 8, 8))]
    assert [step["decoder_passes"] for step in steps] == expected_passes
    seconds = {stage["name"]: stage["seconds"] for stage in report["stages"]}
    training = [seconds[f"train {name}"] for name in ("L2R-1", "L2R-2", "R2L-1", "T2S-1")]
    assert steps[0]["training_seconds"] in training[:2]
    expected_seconds = [sum(training[:count]) for count in (2, 3, 4, 4, 4)]
    assert [step["training_seconds"] for step in steps[1:]] == pytest.approx(expected_seconds)
    assert f"<td>{sum(training):,.0f} s</td><td>{8 * beam_size}</td>" in render_report(report)


def test_copied_system_reproduces_report_scores(finished_build, data_directory, tmp_path, antiphon):
    system = shutil.copytree(finished_build / "system", tmp_path / "copy")
    assert not any(str(finished_build) in path.read_text() for path in system.rglob("*.json"))
    antiphon(
        "translate", system, "--input", data_directory / "test.xx", "--output", tmp_path / "out"
    )
    scores = antiphon(
        "evaluate",
        tmp_path / "out",
        "--reference",
        data_directory / "test.yy",
        "--to",
        "yy",
        "--json",
    )
    last, (actual,) = (
        json.loads((finished_build / "report.json").read_text())["steps"][-1],
        json.loads(scores.out),
    )
    assert (actual["bleu"], actual["chrf"]) == pytest.approx(
        (last["bleu"], last["chrf"]), abs=0.006
    )


def test_html_report_is_self_contained_and_escaped(finished_build):
    page = (finished_build / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page and "<svg" in page
    assert "<script" not in page and "src=" not in page and "<link" not in page


def test_report_notes_incomplete_epoch(finished_build):
    report = json.loads((finished_build / "report.json").read_text())
    seen = report["models"][0]["curve"][-1]["tokens"]
    for tokens, expects_note in ((seen, False), (8 * seen, True)):
        report["statistics"]["train"]["target"]["tokens"] = tokens
        for text in (render_report(report), "\n".join(format_summary(report))):
            assert (
                ("Each model saw only" in text) == ("12.5% of the corpus" in text) == expects_note
            )


def test_held_out_sentences_are_excluded_from_training(finished_build):
    (read,), (cleaned,) = (
        list(finished_build.glob(f"stages/{name}-*/output")) for name in ("read", "clean")
    )
    trained = set(read_pairs(cleaned / "kept", LANGUAGES))
    for split in ("dev", "test"):
        held_out = set(read_pairs(read / split, LANGUAGES))
        assert len(held_out) >= 40 and not held_out & trained


def test_added_seed_trains_one_model(finished_build, data_directory):
    def list_missing_stages(*settings):
        stages = run_build(data_directory, finished_build, *settings, dry_run=True)["stages"]
        return [stage["name"] for stage in stages if not stage["done"]]

    assert list_missing_stages() == []
    assert [name for name in list_missing_stages("models.left_to_right=3") if "train" in name] == [
        "train L2R-3"
    ]


def test_rerun_preserves_edited_system(finished_build, data_directory, tmp_path):
    output_directory = shutil.copytree(finished_build, tmp_path / "out")
    (output_directory / "system" / "terms.csv").write_text("ka,red\n")
    run_build(data_directory, output_directory)
    assert (output_directory / "system" / "terms.csv").exists()
    run_build(
        data_directory, output_directory, "reranking.tune=false", "reranking.features.length=1"
    )
    assert (output_directory / "system-edited-1" / "terms.csv").exists()
    assert library.load(output_directory).weights["length"] == 1


def test_sampled_split_is_disjoint_from_provided_split(tmp_path):
    corpus, dev = write_toy_corpus(tmp_path / "all", 400), write_toy_corpus(tmp_path / "given", 200)
    context, held_out = StageContext(tmp_path, tmp_path, Runtime()), {"dev": str(dev), "test": None}
    import_corpora(context, [[str(corpus)]], held_out, 100, "utf-8", False, LANGUAGES)
    test = set(read_pairs(tmp_path / "test", LANGUAGES))
    assert test and not test & set(generate_toy_pairs(200))


def test_experiments_reuse_models_and_match_report(finished_build, data_directory, tmp_path):
    output_directory = shutil.copytree(finished_build, tmp_path / "out")
    report = run_build(
        data_directory, output_directory, "experiments={beams=[2, 10], ensemble_sizes=[1, 2]}"
    )
    assert len(list(output_directory.glob("stages/train-*/output"))) == 4
    # For dev and test: with the recipe's own models and beam, at beam 2, and with one model each.
    assert len(list(output_directory.glob("stages/propose-*/output"))) == 2 * 3
    by_beam, by_size = (experiment["rows"] for experiment in report["experiments"])
    assert by_beam[1]["bleu"] == by_size[1]["bleu"]
    assert by_beam[0]["bleu"]["oracle"] < by_beam[1]["bleu"]["oracle"] == report["oracle_bleu"]
    assert by_size[1]["bleu"]["left-to-right"] == report["steps"][1]["bleu"]
    assert [row["models"]["reranked"] for row in by_size] == [3, 4]


def test_preset_experiment_trains_on_same_batches(finished_build, data_directory, tmp_path):
    output_directory = shutil.copytree(finished_build, tmp_path / "out")
    report = run_build(data_directory, output_directory, 'experiments.presets=["tiny", "mini"]')
    tiny, mini = (row["parameters"]["one model"] for row in report["experiments"][0]["rows"])
    assert report["models"][0]["parameters"] == tiny < mini
    assert len(list(output_directory.glob("stages/train-*/output"))) == 5
    (other,) = output_directory.glob("stages/train-mini-*/output/training.json")
    seen = [point["tokens"] for point in json.loads(other.read_text())["curve"]]
    assert seen == [point["tokens"] for point in report["models"][0]["curve"]]


def test_recipe_experiment_reranks_same_models(finished_build, data_directory, tmp_path):
    output_directory = shutil.copytree(finished_build, tmp_path / "out")
    report = run_build(data_directory, output_directory, 'experiments.recipes=["nict2", "default"]')
    nict2, default = report["experiments"][0]["rows"]
    assert (nict2["models"]["reranked"], default["models"]["reranked"]) == (3, 4)
    reranked, expected = (
        list(read_lines(output_directory / "translations" / f"{name}.txt"))
        for name in ("recipe-default-reranked", "system")
    )
    assert reranked == expected
    single = report["steps"][0]["name"].split("(")[1].rstrip(")").lower()
    baseline = list(read_lines(output_directory / "translations" / f"{single}.txt"))
    bleu_arguments = [list(read_lines(data_directory / "test.yy"))], "yy"
    assert default["bleu"]["reranked"] == bleu(reranked, *bleu_arguments).value
    assert default["p"]["reranked"] == paired_bootstrap(baseline, reranked, *bleu_arguments)

    # NICT-2's method, computed directly: the right-to-left 5-best, by the two log-likelihoods.
    backwards = library.load(output_directory / "system" / "R2L-1")
    forwards = library.load(
        [output_directory / "system" / "L2R-1", output_directory / "system" / "L2R-2"]
    )
    sources = list(read_lines(output_directory / "translations" / "source.txt"))
    chosen = list(read_lines(output_directory / "translations" / "recipe-nict2-reranked.txt"))
    for source, actual in zip(sources[1:21], chosen[1:21], strict=True):
        texts = [
            candidate.text for candidate in backwards.candidates([source], length_penalty=0)[0]
        ]
        scores = [system.score([source] * len(texts), texts) for system in (backwards, forwards)]
        assert actual == max(zip(map(sum, zip(*scores, strict=True)), texts, strict=True))[1]


def test_student_trains_on_system_translations(finished_build, data_directory, tmp_path):
    output_directory = shutil.copytree(finished_build, tmp_path / "out")
    shape = "width=32, feed_forward=64, heads=2, head_size=16"
    small = f"student.training={{preset='tiny', steps=20, batch_tokens=250, shape={{{shape}}}}}"
    report = run_build(data_directory, output_directory, "student.wanted=true", small)
    (distilled,) = output_directory.glob("stages/teach-*/output")
    pairs = list(read_pairs(distilled / "pairs", LANGUAGES))
    corpus = set(read_pairs(data_directory / "train", LANGUAGES))
    known = {source for source, _ in corpus}
    augmented = [pair for pair in pairs if pair[0] not in known]
    sources, targets = zip(
        *[pair for pair in pairs if pair not in corpus][:20], *augmented[:20], strict=True
    )
    assert list(targets) == library.load(output_directory).translate(sources, beam=3)
    assert len(augmented) > 20
    model_config = json.loads((output_directory / "student" / "model.json").read_text())
    assert (model_config["shape"]["encoder_layers"], model_config["shape"]["decoder_layers"]) == (
        4,
        2,
    )
    lines = library.load(output_directory / "student").translate(
        read_lines(data_directory / "test.xx")
    )
    assert lines == list(read_lines(output_directory / "translations" / "student.txt"))
    assert (
        report["student"]["bleu"]
        == bleu(lines, [list(read_lines(data_directory / "test.yy"))], "yy").value
    )


def test_paper_recipe_reports_scaled_settings(data_directory, tmp_path):
    corpora = {"train": data_directory / "train", "test": data_directory / "test"}
    settings = ["models={left_to_right=1, right_to_left=1}", "text.kind=words"]
    report = library.build(
        "nict2",
        source="xx",
        target="yy",
        **corpora,
        out=tmp_path,
        budget=2,
        settings=settings,
        threads=1,
    )
    changes = {
        change["name"]: (change["asked"], change["used"]) for change in report["scaled_down"]
    }
    assert changes["network"] == tuple(f"LSTM of 2 + 2 layers, width {n}" for n in (1000, 128))
    assert changes["optimiser"] == ("sgd", "muon")
    (actual,) = library.load(tmp_path).candidates(["ka mi to"])
    assert [candidate.score for candidate in actual] == pytest.approx(
        [(candidate.features["L2R"] + candidate.features["R2L"]) / 2 for candidate in actual]
    )


def test_dry_run_writes_nothing(data_directory, tmp_path, antiphon):
    run = antiphon(
        "build",
        *LANGUAGE_FLAGS,
        "--train",
        data_directory / "train",
        "--out",
        tmp_path / "out",
        "--dry-run",
    )
    assert "to do  train R2L-1" in run.lines
    assert not (tmp_path / "out").exists()


def test_rerun_reuses_budgeted_plan(data_directory, tmp_path):
    settings = [
        "training.steps=unset",
        "models={left_to_right=1, right_to_left=0, target_to_source=0}",
    ]
    first = run_build(data_directory, tmp_path, *settings, budget="3s")
    second = run_build(data_directory, tmp_path, *settings, "models.left_to_right=2", budget="3s")
    assert second["plan"] == first["plan"]
    assert second["models"][0] == first["models"][0]
    wider = run_build(
        data_directory,
        tmp_path,
        *settings,
        "models.left_to_right=3",
        budget="3s",
        threads=8,
        dry_run=True,
    )
    list_missing_stages = [stage["name"] for stage in wider["stages"] if not stage["done"]]
    assert list_missing_stages[0] == "train L2R-3"


def test_monolingual_text_is_selected_and_backtranslated(data_directory, tmp_path):
    held_out = list(read_lines(data_directory / "test.yy"))
    write_lines(
        tmp_path / "mono", [*(target for _, target in generate_toy_pairs(300, seed=5)), *held_out]
    )
    features = ["reranking.features.consensus=0", "reranking.features.lexical=0"]
    settings = ["models.left_to_right=1", "models.right_to_left=0", *features]
    report = run_build(data_directory, tmp_path / "out", *settings, mono=tmp_path / "mono")
    (stage,) = tmp_path.glob("out/stages/back-translate-*/output")
    targets = {target for _, target in read_pairs(stage / "synthetic", LANGUAGES)}
    assert len(targets) == report["back_translation"]["pairs"] > 200
    assert not targets & set(held_out)
    without, with_mono = report["back_translation"]["steps"]
    assert with_mono["bleu"] == report["models"][0]["test_bleu"] != without["bleu"]
    ((best, *_),) = library.load(tmp_path / "out").candidates(["ka mi to"])
    assert best.features["ngram"] < 0 and best.features["lexical"] < 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--train", "{0}/short"], "short.xx has 2,000 lines but {0}/short.yy has 1,999"),
        (["--train", "{0}/fine", "--test", "{0}/short"], "short.xx has 2,000 lines"),
        (["--train", "{0}/fine", "--mono", "{0}/nowhere"], "nowhere"),
        (["--train", "{0}/nowhere"], "nowhere"),
        (["--train", "{0}/few"], "too small to split"),
        (["--train", "{0}/fine", "--budget", "8"], "with its unit"),
        (["--train", "{0}/fine", "--set", "training.preset=huge"], "Unknown preset 'huge'"),
        (["--train", "{0}/fine", "--set", "reranking.features.luck=1"], "no feature luck"),
        (["--train", "{0}/fine", "--device", "cuda:99"], "no GPU"),
    ],
)
def test_invalid_input_fails_before_training(arguments, message, tmp_path, antiphon):
    write_toy_corpus(tmp_path / "fine", 200)
    write_toy_corpus(tmp_path / "few", 3)
    write_lines(tmp_path / "short.xx", ["ka"] * 2000)
    write_lines(tmp_path / "short.yy", ["red"] * 1999)
    arguments = [argument.format(tmp_path) for argument in arguments]
    run = antiphon(
        "build", *LANGUAGE_FLAGS, *SET_FLAGS, *arguments, "--threads", 1, "--out", tmp_path / "out"
    )
    assert (run.code, run.out) == (1, "")
    assert message.format(tmp_path) in run.err and run.err.count("Error") == 1
    assert not list(tmp_path.glob("out/stages/train*"))


def test_edited_report_is_preserved(finished_build, tmp_path):
    report = json.loads((finished_build / "report.json").read_text())
    publish_report(report, tmp_path)
    (tmp_path / "report.html").write_text("edited")
    publish_report(report, tmp_path)
    publish_report(report, tmp_path)
    names = {path.name for path in tmp_path.glob("report*")}
    assert names == {"report.json", "report.html", "report-edited-1.html"}
    assert (tmp_path / "report-edited-1.html").read_text() == "edited"
