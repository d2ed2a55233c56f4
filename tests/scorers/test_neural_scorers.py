"""Importing neural scorers, and using them in `evaluate`, `tune`, `clean` and `combine`."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
import yaml
from fixtures import save_random_model, write_toy_corpus
from lexicons import create_lexicon_model, create_system
from scorer_checkpoints import (
    HIDDEN_SIZE,
    HYPOTHESES,
    REFERENCES,
    SOURCES,
    create_metricx_config,
    save_encoder,
    save_metricx_tokenizer,
    save_sentence_encoder,
    write_json,
)

from antiphon import load
from antiphon.cli.main import main
from antiphon.corpus.cleaning.cleaner import assess
from antiphon.corpus.cleaning.neural_score import CorpusScorer
from antiphon.corpus.cleaning.options import CleanOptions
from antiphon.runtime.config import Runtime
from antiphon.scorers.neural.comet_converter import compute_sparsemax
from antiphon.scorers.neural.loading import load_neural_scorer
from antiphon.system.pruning import Pruning


def load_scorer(directory, precision="float32"):
    return load_neural_scorer(directory, Runtime(precision=precision, threads=1), "--scorer")


def compute_cosines(embed_text, first_texts, second_texts):
    return [
        float(torch.cosine_similarity(embed_text(first), embed_text(second), 0))
        for first, second in zip(first_texts, second_texts, strict=True)
    ]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """An imported sentence encoder's directory, and its embedding function in transformers."""
    directory = tmp_path_factory.mktemp("encoder")
    embed_text = save_sentence_encoder(directory / "checkpoint", pooling={"pooling_mode": "mean"})
    main(["import", str(directory / "checkpoint"), "--out", str(directory / "cosine")])
    return directory / "cosine", embed_text


def save_comet(directory, **extra_entries):
    network, _ = save_encoder(directory / "base")
    head = torch.nn.ModuleDict(
        {"0": torch.nn.Linear(6 * HIDDEN_SIZE, 8), "3": torch.nn.Linear(8, 1)}
    )
    state = network.state_dict(prefix="encoder.model.") | head.state_dict(prefix="estimator.ff.")
    for key in ("gamma", *(f"scalar_parameters.{index}" for index in range(3))):
        state[f"layerwise_attention.{key}"] = torch.ones(1)
    settings = {
        "class_identifier": "regression_metric",
        "pretrained_model": str(directory / "base"),
        "hidden_sizes": [8],
    }
    (directory / "hparams.yaml").write_text(yaml.safe_dump(settings))
    (directory / "checkpoints").mkdir()
    torch.save({"state_dict": state, **extra_entries}, directory / "checkpoints/model.ckpt")
    return directory


@pytest.mark.parametrize(
    ("family", "pooling"), [("Bert", None), ("XLMRoberta", {"pooling_mode": "max"})]
)
def test_cosines_equal_those_of_transformers(antiphon, tmp_path, family, pooling):
    embed_text = save_sentence_encoder(tmp_path / "checkpoint", family, pooling)
    assert antiphon("import", tmp_path / "checkpoint", "--out", tmp_path / "out").code == 0
    expected = compute_cosines(embed_text, SOURCES, HYPOTHESES)
    for precision, tolerance in (("float32", 1e-5), (None, 0.02)):
        scores = load_scorer(tmp_path / "out", precision).score(SOURCES, HYPOTHESES)
        assert scores == pytest.approx(expected, abs=tolerance)


def test_each_distinct_text_is_encoded_once(encoder):
    scorer, token_counts = load_scorer(encoder[0]), []
    scorer.backbone.embedding_norm.register_forward_hook(
        lambda _module, _inputs, output: token_counts.append(len(output))
    )
    scorer.score(["a cat"] * 3, ["der", "a cat", "der"])
    assert token_counts == [4 + 3]
    assert scorer.score([], []) == []


@pytest.mark.parametrize(
    ("file", "value", "message"),
    [
        ("modules.json", [{"type": "os.system", "path": ""}], "lists os.system"),
        ("modules.json", [3], "lists 3"),
        ("1_Pooling/config.json", {"pooling_mode_lasttoken": True}, "pooling"),
        ("2_Dense/config.json", {"in_features": 3, "out_features": 3}, "head.0.weight"),
        ("config.json", {"model_type": "mpnet"}, "'mpnet'"),
        ("tokenizer.json", {}, "tokenizer.json"),
    ],
)
def test_unsupported_encoder_is_refused(antiphon, tmp_path, file, value, message):
    save_sentence_encoder(tmp_path / "checkpoint")
    write_json(tmp_path / "checkpoint" / file, value)
    result = antiphon("import", tmp_path / "checkpoint", "--out", tmp_path / "out")
    assert result.code and message in result.err and not (tmp_path / "out").exists()


def test_evaluate_reports_the_mean_cosine_of_each_file(antiphon, encoder, tmp_path):
    output = write_lines(tmp_path / "output", HYPOTHESES)
    reference = write_lines(tmp_path / "reference", REFERENCES)
    command = "evaluate", output, reference, "--reference", reference, "--to", "de"
    results = json.loads(antiphon(*command, "--metric", encoder[0], "--json").out)
    expected = np.mean(compute_cosines(encoder[1], HYPOTHESES, REFERENCES))
    assert [result["cosine"] for result in results] == pytest.approx([expected, 1], abs=1e-5)
    heading, row, *_ = antiphon(*command, "--metric", encoder[0]).lines
    assert (heading.split()[-2], row.split()[-2]) == ("cosine", f"{expected:.4f}")
    assert "not an imported sentence encoder" in antiphon(*command, "--metric", tmp_path).err


def test_tune_maximizes_a_neural_metric(antiphon, encoder, tmp_path):
    rows = [
        f"{index} ||| a cat ||| x= 0 ||| 0\n{index} ||| der ||| x= -1 ||| 0" for index in range(9)
    ]
    nbest, reference = write_lines(tmp_path / "n", rows), write_lines(tmp_path / "r", ["der"] * 9)
    options = "--reference", reference, "--to", "de", "--out", tmp_path / "weights"
    assert "1.0000 with these" in antiphon("tune", nbest, *options, "--metric", encoder[0]).err
    assert antiphon("rerank", nbest, "--weights", tmp_path / "weights").lines == ["der"] * 9
    assert "expected bleu, chrf" in antiphon("tune", nbest, *options, "--metric", "ter").err


def test_clean_drops_pairs_below_the_threshold(antiphon, encoder, tmp_path):
    write_lines(tmp_path / "raw.xx", SOURCES[:3])
    write_lines(tmp_path / "raw.yy", HYPOTHESES[:3])
    expected = compute_cosines(encoder[1], SOURCES[:3], HYPOTHESES[:3])
    result = antiphon(
        *("clean", tmp_path / "raw", "--from", "xx", "--to", "yy", "--out", tmp_path / "out"),
        *("--scorer", encoder[0], "--min-scorer", min(expected) + 1e-4, "--skip", "alignment"),
        *("--scores", tmp_path / "scores", "--precision", "float32"),
    )
    assert result.code == 0, result.err
    table = np.genfromtxt(tmp_path / "scores", names=True, dtype=None, encoding="utf-8")
    assert table["scorer"] == pytest.approx(expected, abs=1e-5)
    assert np.flatnonzero(table["verdict"] == "scorer").tolist() == [np.argmin(expected)]
    assert ((table["score"] > 0) & (table["score"] < 1)).all()


def test_estimated_threshold_drops_unrelated_pairs():
    def score_pairs(sources, targets):
        is_related = np.equal(*([text.split()[1] for text in side] for side in (sources, targets)))
        return is_related + rng.normal(0, 0.1, len(sources))

    rng = np.random.default_rng(0)
    pairs = [(f"source {index}", f"target {index + (index < 40)}") for index in range(400)]
    options, scorer = CleanOptions(skip=("alignment",)), CorpusScorer(score_pairs, (0, 1))
    kept = assess(lambda: pairs, ("xx", "yy"), options, scorer=scorer).verdicts.kept
    assert kept[40:].all() and kept[:40].sum() <= 3


def test_costly_scorer_sees_only_the_best_candidates():
    class RecordingScorer:
        is_costly = True

        def score(self, sources, hypotheses):
            scored.extend(hypotheses)
            return [-len(text) for text in hypotheses]

    scored = []
    lexicons = ({"ka": text} for text in ("red", "big dog", "big big dog"))
    system = create_system(*([create_lexicon_model(lexicon)] for lexicon in lexicons), beam=1)
    system = replace(system, scorers={"costly": RecordingScorer()}, weights={"costly": 1})
    assert system.translate(["ka"]) == ["red"] and len(scored) == 3
    scored.clear()
    system = replace(system, pruning=Pruning(candidate_count=2, weights={"length": 1}))
    [[best]] = system.candidates(["ka"], 1)
    assert best.features == {"costly": -7} and list(map(len, scored)) == [11, 7]


def test_combine_stores_the_pruning_that_it_tuned_with(antiphon, encoder, tmp_path):
    save_random_model(tmp_path / "model")
    write_toy_corpus(tmp_path / "dev", 6)
    result = antiphon(
        *("combine", "--generator", tmp_path / "model", "--feature", f"cosine={encoder[0]}"),
        *("--dev", tmp_path / "dev", "--metric", "chrf", "--beam", 3, "--max-scored", 2),
        *("--out", tmp_path / "system"),
    )
    assert result.code == 0 and result.err.count("Dev chrF") == 2, result.err
    system = load(tmp_path / "system")
    assert system.pruning.candidate_count == 2 and "cosine" not in system.pruning.weights
    assert len(system.candidates(["ka ki"])[0]) <= 2


def test_reference_based_comet_is_a_minimum_bayes_risk_feature(antiphon, tmp_path):
    assert antiphon("import", save_comet(tmp_path / "comet"), "--out", tmp_path / "out").code == 0
    scorer, texts = load_scorer(tmp_path / "out"), HYPOTHESES[:3]
    expected = [np.mean(scorer.compute_scores(["a"] * 3, [text] * 3, texts)) for text in texts]
    scores = scorer.score(["a", "a", "a", "cat"], [*texts, "der"])
    assert scores[:3] == pytest.approx(expected, abs=1e-5)
    lines = write_lines(tmp_path / "lines", texts)
    command = "evaluate", lines, "--reference", lines, "--to", "de", "--metric", tmp_path / "out"
    assert "Add --source" in antiphon(*command).err
    assert antiphon(*command, "--source", lines).code == 0


def test_comet_pickle_is_not_executed(antiphon, tmp_path):
    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "executed"),)

    checkpoint = save_comet(tmp_path / "comet", callbacks=DirectoryCreator())
    assert "could run code" in antiphon("import", checkpoint, "--out", tmp_path / "out").err
    assert not (tmp_path / "executed").exists()


def test_sparsemax_is_the_projection_onto_the_simplex():
    assert compute_sparsemax(torch.tensor([0.5, -1, 1])).tolist() == [0.25, 0, 0.75]


def test_metricx_is_one_logit_of_mt5(antiphon, tmp_path):
    torch.manual_seed(0)
    network = transformers.MT5ForConditionalGeneration(create_metricx_config()).eval()
    network.lm_head.weight = torch.nn.Parameter(-torch.randn_like(network.lm_head.weight))
    save_metricx_tokenizer(checkpoint := tmp_path / "checkpoint")
    torch.save(network.state_dict(), checkpoint / "pytorch_model.bin")
    overrides = {"architectures": ["MT5ForRegression"], "tie_word_embeddings": False}
    write_json(checkpoint / "config.json", network.config.to_dict() | overrides)
    result = antiphon("import", checkpoint, "--out", tmp_path / "out")
    assert result.code == 0, result.err
    scorer, expected = load_scorer(tmp_path / "out"), []
    for source, hypothesis in zip(SOURCES, HYPOTHESES, strict=True):
        token_ids = scorer.tokenizer.encode(f"source: {source} candidate: {hypothesis}")
        output = network(torch.tensor([token_ids]), decoder_input_ids=torch.tensor([[0]]))
        expected.append(-output.logits[0, 0, 250_089].clamp(0, 25).item())
    assert min(expected) < 0
    assert scorer.score(SOURCES, HYPOTHESES) == pytest.approx(expected, abs=1e-4)
