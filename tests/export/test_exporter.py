"""Exported models, run in transformers and CTranslate2 from raw text."""

import re

import ctranslate2
import pytest
import torch
import transformers
from checkpoints import FAMILIES, save_t5
from fixtures import (
    ARCHITECTURE,
    ARCHITECTURES,
    create_random_model,
    generate_toy_pairs,
    write_toy_corpus,
)

import antiphon
from antiphon.errors import AntiphonError
from antiphon.export.exporter import export_model
from antiphon.export.tokenizer_files import get_prefix_text, has_one_subword_model
from antiphon.models.config import TransformerConfig
from antiphon.models.serialization import load_model, save_model
from antiphon.pretrained.converter import import_model
from antiphon.ragged import Ragged
from antiphon.search.ensemble import Ensemble
from antiphon.search.options import SearchOptions
from antiphon.text.tokenizers.spm import SentencePieceTokenizer

SOURCES = ["ka mi to su", " ne  ho\tra ", "Ça l’a yu", "po ge 老 zi c\u0327a wa"]
SINUSOIDAL = ARCHITECTURE.with_updates(positions="sinusoidal")
TRANSFORMERS_VARIANTS = {
    "pre-norm": SINUSOIDAL,
    "post-norm": ARCHITECTURES["marian-like"],
    "learned": ARCHITECTURE.with_updates(
        positions="learned", first_position=2, embedding_norm=True, norm_epsilon=1e-5
    ),
}
CTRANSLATE2_VARIANTS = TRANSFORMERS_VARIANTS | {
    "default": ARCHITECTURE,
    "t5-like": ARCHITECTURES["t5-like"],
    "wide heads": ARCHITECTURE.with_updates(head_count=3, scaled_attention=False, biases=True),
}
QUICK_VARIANTS = ["pre-norm", "default"]
QUICK_FAMILIES = ["t5 with sentencepiece", "m2m100"]


def create_joint_tokenizers():
    lines = [text for pair in generate_toy_pairs(100) for text in pair]
    return [SentencePieceTokenizer.from_corpus([*lines, "ça"], 400)] * 2


def assert_same_output(model, format_name, directory):
    """Export `model`, and compare its source ids, greedy output, text and scores."""
    export_model(model, format_name, directory)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    prefix = "" if has_one_subword_model(model) else get_prefix_text(model)
    batch = [prefix + source for source in SOURCES]
    assert tokenizer(batch).input_ids == model.encode_sources(SOURCES)
    hypotheses = [nbest[0] for nbest in Ensemble([model]).search(SOURCES, SearchOptions(beam=1))]
    run_model = run_transformers if format_name == "transformers" else run_ctranslate2
    outputs, log_probabilities = run_model(model, tokenizer, batch, hypotheses, directory)
    for hypothesis, output in zip(hypotheses, outputs, strict=True):
        expected = hypothesis.tokens[: -1 if hypothesis.truncated else None]
        assert output[: len(expected)] == expected
    for hypothesis, actual in zip(hypotheses, log_probabilities, strict=True):
        assert actual == pytest.approx(hypothesis.log_probability, abs=1e-2)
    ids = [*model.target_tokenizer.encode("red cat ça"), model.target_tokenizer.eos_id]
    expected_text = model.decode_target(ids)
    if format_name == "ctranslate2":
        ids = tokenizer.convert_tokens_to_ids(
            [model.target_tokenizer.get_tokens()[id_] for id_ in ids]
        )
    assert tokenizer.decode(ids, skip_special_tokens=True) == expected_text


def run_transformers(model, tokenizer, batch, hypotheses, directory):
    network, loading = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        directory, output_loading_info=True
    )
    assert not any(loading.values())
    prefix, inputs = (
        model.config.decoder_prefix,
        tokenizer(batch, padding=True, return_tensors="pt"),
    )
    max_length = len(prefix) + max(len(hypothesis.tokens) for hypothesis in hypotheses)
    outputs = network.generate(**inputs, num_beams=1, max_length=max_length)[:, len(prefix) :]
    log_probabilities = []
    for source, hypothesis in zip(batch, hypotheses, strict=True):
        decoder_ids = torch.tensor([[*prefix, *hypothesis.tokens[:-1]]])
        result = network(**tokenizer(source, return_tensors="pt"), decoder_input_ids=decoder_ids)
        scores = result.logits[0, len(prefix) - 1 :].log_softmax(1)
        log_probabilities.append(scores[range(len(scores)), hypothesis.tokens].sum().item())
    return outputs.tolist(), log_probabilities


def run_ctranslate2(model, tokenizer, batch, hypotheses, directory):
    translator = ctranslate2.Translator(str(directory), intra_threads=1)
    sources = [tokenizer.convert_ids_to_tokens(ids) for ids in tokenizer(batch).input_ids]
    tokens, forced_ids = model.target_tokenizer.get_tokens(), model.config.decoder_prefix[1:]
    forced = [tokens[token_id] for token_id in forced_ids]
    results = translator.translate_batch(
        sources,
        [forced] * len(batch),
        beam_size=1,
        suppress_sequences=[forced] if forced else None,
        return_end_token=True,
        min_decoding_length=len(forced) + 1,
        max_decoding_length=len(forced) + max(len(hypothesis.tokens) for hypothesis in hypotheses),
    )
    outputs = [list(map(tokens.index, result.hypotheses[0][len(forced) :])) for result in results]
    targets = [forced + [tokens[index] for index in item.tokens[:-1]] for item in hypotheses]
    scores = [
        result.log_probs[len(forced) :] for result in translator.score_batch(sources, targets)
    ]
    # The exported softmax omits the suppressed tokens.
    suppressed_ids = sorted(set(model.target_tokenizer.suppressed_ids) - set(forced_ids))
    for row, (ids, item) in enumerate(zip(model.encode_sources(SOURCES), hypotheses, strict=True)):
        inputs = Ragged.from_sequences([[*model.config.decoder_prefix, *item.tokens[:-1]]])
        logits = model.network.output(model.network(Ragged.from_sequences([ids]), inputs))
        suppressed_mass = logits[len(forced) :].softmax(1)[:, suppressed_ids].sum(1)
        scores[row] = sum(scores[row]) + (1 - suppressed_mass).log().sum().item()
    return outputs, scores


@pytest.mark.parametrize(
    ("format_name", "variant"),
    [
        pytest.param(format_name, name, marks=() if name in QUICK_VARIANTS else pytest.mark.slow)
        for format_name, variants in (
            ("transformers", TRANSFORMERS_VARIANTS),
            ("ctranslate2", CTRANSLATE2_VARIANTS),
        )
        for name in variants
    ],
)
def test_native_transformer_gives_the_same_output(format_name, variant, tmp_path):
    architecture = CTRANSLATE2_VARIANTS[variant]
    # Separate vocabularies take longer to export, so only these variants have them.
    is_joint = variant not in ("pre-norm", "post-norm")
    tokenizers = create_joint_tokenizers() if is_joint else None
    model = create_random_model(architecture=architecture, tokenizers=tokenizers, subwords=True)
    assert_same_output(model, format_name, tmp_path)


def test_native_t5_variant_gives_the_same_output(tmp_path):
    architecture = ARCHITECTURES["t5-like"]
    model = create_random_model(architecture=architecture, tokenizers=create_joint_tokenizers())
    with pytest.raises(AntiphonError, match=r"--set training.shape.output_bias=false"):
        export_model(model, "transformers", tmp_path)
    model.network.output.bias.zero_()
    assert_same_output(model, "transformers", tmp_path)


@pytest.mark.parametrize(
    "family",
    [
        pytest.param(name, marks=() if name in QUICK_FAMILIES else pytest.mark.slow)
        for name in FAMILIES
    ],
)
def test_import_gives_the_same_output(family, tmp_path):
    FAMILIES[family](tmp_path)
    model = import_model(str(tmp_path), ("en", "de"))
    for format_name in ("transformers", "ctranslate2"):
        assert_same_output(model, format_name, tmp_path / format_name)


@pytest.mark.slow
def test_fine_tuned_import_is_exportable(tmp_path):
    save_t5(tmp_path)
    save_model(import_model(str(tmp_path), ("xx", "yy"), "ka su"), tmp_path / "imported")
    corpus = write_toy_corpus(tmp_path / "corpus", 100)
    options = {"init": tmp_path / "imported", "steps": 3, "threads": 1}
    antiphon.train(source="xx", target="yy", train=[corpus], out=tmp_path / "tuned", **options)
    assert_same_output(load_model(tmp_path / "tuned"), "transformers", tmp_path / "exported")


def test_exported_t5_accepts_its_prefix_and_imports_again(tmp_path):
    save_t5(tmp_path)
    model = import_model(str(tmp_path), ("en", "de"))
    export_model(model, "transformers", directory := tmp_path / "exported")
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    assert tokenizer("ka su ne ho").input_ids == tokenizer("ne ho").input_ids
    imported = import_model(str(directory), ("en", "de"))
    scores = [Ensemble([item]).score(["ne ho"], ["old sea"]) for item in (model, imported)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "positions = rotary. Train with --set training.shape.positions=sinusoidal. Or"),
        ({"architecture": SINUSOIDAL.with_updates(head_count=3)}, "training.shape.width=48"),
        ({"architecture": ARCHITECTURES["luong"]}, "recurrent. Train with a Transformer preset"),
        (
            {"architecture": ARCHITECTURE.with_updates(bigram_rows=8)},
            "bigram_rows = 8, positions = rotary. Train with --set training.shape.bigram_rows=0 "
            "and --set training.shape.positions=sinusoidal.",
        ),
        ({"right_to_left": True}, "no --right-to-left"),
        ({"subwords": False}, "words, positions = rotary. Train with --text sentencepiece and"),
    ],
)
def test_inexpressible_setting_is_named(options, message, tmp_path):
    model = create_random_model(**{"subwords": True} | options)
    with pytest.raises(AntiphonError, match=re.escape(message)):
        export_model(model, "transformers", tmp_path / "exported")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format_name", ["transformers", "ctranslate2"])
def test_unknown_setting_or_weight_is_rejected(format_name, tmp_path):
    class LaterConfig(TransformerConfig):
        expert_count: int = 1

    model = create_random_model(architecture=SINUSOIDAL, subwords=True)
    model.network.router = torch.nn.Parameter(torch.ones(2))
    with pytest.raises(AntiphonError, match="no equivalent of its weight router"):
        export_model(model, format_name, tmp_path)
    architecture = LaterConfig(**SINUSOIDAL.model_dump(), expert_count=4)
    model.config = model.config.model_copy(update={"architecture": architecture})
    with pytest.raises(AntiphonError, match=r"expert_count = 4.*training.shape.expert_count=1"):
        export_model(model, format_name, tmp_path)


@pytest.mark.parametrize("format_name", ["transformers", "ctranslate2"])
def test_command_writes_a_working_example(format_name, tmp_path, antiphon, monkeypatch, capsys):
    model = create_random_model(architecture=SINUSOIDAL, tokenizers=create_joint_tokenizers())
    model.network.output.bias[0] += 3
    save_model(model, tmp_path / "model")
    result = antiphon(
        "export", tmp_path / "model", "--format", format_name, "--out", tmp_path / "x"
    )
    assert result.code == 0
    monkeypatch.chdir(tmp_path / "x")
    exec((tmp_path / "x" / "README.md").read_text().split("```")[1].removeprefix("python"))
    assert capsys.readouterr().out.strip()
