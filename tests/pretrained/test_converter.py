"""Imported checkpoints against transformers, on small random models with real tokenizer files."""

import json
import os
import shutil

import pytest
import torch
import transformers
from checkpoints import (
    FAMILIES,
    SOURCE,
    TARGET,
    assert_same_logits,
    save_m2m100,
    save_marian,
    save_mbart50,
    save_t5,
    update_json,
)
from fixtures import WORDS
from safetensors.torch import load_file, save_file

import antiphon
from antiphon.errors import AntiphonError
from antiphon.models.serialization import load_model, save_model
from antiphon.pretrained import calibration
from antiphon.pretrained.calibration import _generate_synthetic_text
from antiphon.pretrained.converter import import_model
from antiphon.search.ensemble import Ensemble
from antiphon.search.options import SearchOptions
from antiphon.text.character_coverage import CharacterCoverage

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\nsize 768489\n"


@pytest.mark.parametrize(
    "family",
    [
        pytest.param(name, marks=pytest.mark.slow if name.endswith("sentencepiece") else ())
        for name in FAMILIES
    ],
)
def test_ids_and_logits_match_transformers(family, tmp_path):
    reference, source, target = FAMILIES[family](tmp_path)
    assert min(len(source), len(target)) > 140, "long enough for the farthest position bucket"
    save_model(import_model(str(tmp_path), ("en", "de")), tmp_path / "imported")
    assert_same_logits(load_model(tmp_path / "imported"), reference, source, target)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_published_checkpoints_match_transformers(name, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    reference = transformers.T5ForConditionalGeneration.from_pretrained(name).eval()
    source = tokenizer(f"translate English to German: {SOURCE}").input_ids
    model = import_model(name, ("en", "de"))
    assert_same_logits(model, reference, source, tokenizer(TARGET).input_ids)
    # Fine-tuning learning rates assume an RMS of about 0.04 in matrices and 1 in norm weights.
    for key, weight in model.network.named_parameters():
        rms = weight.square().mean().sqrt()
        assert rms > 0.3 or not key.endswith(("_norm.weight", "input_transform.weight"))
        assert 0.01 < rms < 0.2 or not key.endswith("_projection.weight") or "key_value" in key
    save_model(model, tmp_path / "model")
    prompt = tokenizer("translate English to German: The house is old.", return_tensors="pt")
    greedy = tokenizer.batch_decode(reference.generate(**prompt), skip_special_tokens=True)
    assert antiphon.load(tmp_path / "model").translate(["The house is old."], beam=1) == greedy


@pytest.mark.parametrize("family", ["marian", "m2m100", "t5"])
def test_generation_config_matches_transformers(family, tmp_path):
    reference, _, target = FAMILIES[family](tmp_path)
    model, text = import_model(str(tmp_path), ("en", "de")), "ka mi"
    ((first,),) = Ensemble([model]).search([text], SearchOptions(beam_size=1))
    # Suppress the two most likely tokens, one with each of the settings in transformers.
    bad_id, *others = dict.fromkeys([*first.tokens[:-1], target[-2], target[-3]])
    settings = {"bad_words_ids": [[bad_id]], "suppress_tokens": others[:1]}
    reference.generation_config.update(num_beams=3, length_penalty=0.5, **settings)
    reference.generation_config.save_pretrained(tmp_path)
    save_model(import_model(str(tmp_path), ("en", "de")), tmp_path / "imported")
    system = antiphon.load(tmp_path / "imported", precision="float32")
    assert (system.search.beam_size, system.search.length_penalty) == (3, 0.5)

    ensemble = system.generators["L2R"]
    ((actual,),) = ensemble.search([text], SearchOptions(beam_size=1))
    decoder_prefix, steps = list(model.config.decoder_prefix), min(12, len(actual.tokens))
    expected = reference.generate(
        torch.tensor(model.encode_sources([text])),
        decoder_input_ids=torch.tensor([decoder_prefix]),
        num_beams=1,
        min_new_tokens=1,
        max_new_tokens=steps,
        forced_eos_token_id=None,
        suppress_tokens=[*others[:1], *model.target_tokenizer.suppressed_ids],
    )
    assert (
        actual.tokens[:steps] == expected[0, len(decoder_prefix) :].tolist() != first.tokens[:steps]
    )


def test_unsupported_generation_setting_logs_warning(tmp_path, antiphon):
    reference, *_ = save_t5(tmp_path)
    reference.generation_config.update(no_repeat_ngram_size=3)
    reference.generation_config.save_pretrained(tmp_path)
    result = antiphon("import", tmp_path, "--from", "en", "--to", "de", "--out", tmp_path / "model")
    assert result.code == 0 and "no_repeat_ngram_size, which Antiphon does not apply" in result.err


@pytest.fixture(scope="module")
def opus(tmp_path_factory):
    save_marian(directory := tmp_path_factory.mktemp("opus"))
    return directory


@pytest.fixture
def opus_copy(opus, tmp_path):
    return shutil.copytree(opus, tmp_path / "copy")


@pytest.mark.parametrize("languages", [("de", "en"), ("ja", "de"), ("en", "fr")])
def test_marian_rejects_other_languages(languages, opus_copy):
    update_json(opus_copy / "tokenizer_config.json", source_lang="eng", target_lang="deu")
    with pytest.raises(AntiphonError, match="translates eng to deu only"):
        import_model(str(opus_copy), languages)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("source.spm", LFS_POINTER, "source.spm is a Git LFS pointer.*git lfs pull"),
        ("model.safetensors", LFS_POINTER, "model.safetensors is a Git LFS pointer"),
        ("model.safetensors", "", "corrupt or truncated"),
        ("source.spm", "", "not a SentencePiece model"),
        ("target.spm", "text", "not a SentencePiece model"),
        ("config.json", "[]", "must contain a JSON object"),
        ("vocab.json", '{"</s>": 0, "<unk>": 1}', r"vocab.json has only \d% of the pieces"),
        ("added_tokens.json", '{"word": "five"}', "file that is invalid for a marian model"),
        ("added_tokens.json", '{"word": 500}', "ids up to 500, but config.json has vocab_size"),
        ("generation_config.json", '{"eos_token_id": 5}', "eos_token_id = 5, but its tokenizer"),
        ("generation_config.json", '{"forced_bos_token_id": 500}', "must be ids below"),
    ],
)
def test_invalid_file_is_rejected(name, contents, message, opus_copy):
    (opus_copy / name).write_text(contents)
    with pytest.raises(AntiphonError, match=message):
        import_model(str(opus_copy), ("en", "de"))


def test_forced_bos_token_is_applied(opus_copy):
    update_json(opus_copy / "generation_config.json", forced_bos_token_id=7)
    assert import_model(str(opus_copy), ("en", "de")).config.decoder_prefix[1:] == (7,)


def test_forced_bos_token_must_be_the_target_tag(tmp_path):
    _, _, target = save_m2m100(tmp_path)
    update_json(tmp_path / "generation_config.json", forced_bos_token_id=target[0])
    assert import_model(str(tmp_path), ("en", "de")).config.decoder_prefix == (2, target[0])
    with pytest.raises(AntiphonError, match=r"forced_bos_token_id = \d+.* language de, not fr"):
        import_model(str(tmp_path), ("en", "fr"))


def test_mbart_with_suffix_tags_is_rejected(tmp_path):
    save_mbart50(tmp_path)
    update_json(tmp_path / "tokenizer_config.json", tokenizer_class="MBartTokenizer")
    with pytest.raises(AntiphonError, match="Only mBART-50 is supported"):
        import_model(str(tmp_path), ("en", "de"))


def test_unknown_characters_have_one_encoding(opus, tmp_path):
    save_model(import_model(str(opus), ("en", "de")), tmp_path / "model")
    model = load_model(tmp_path / "model")
    for tokenizer in (model.source_tokenizer, model.target_tokenizer):
        assert tokenizer.encode("Ça l’a") == tokenizer.encode("ça l'a")
        assert tokenizer.unknown_id not in tokenizer.encode("Ça l’a")
        assert tokenizer.has_unknown_tokens("l’a"), "a term with this spelling cannot be generated"
    text = "Çaka ka Çami. Çaka Łami"
    spans = CharacterCoverage(model.source_tokenizer, "en").find_unsupported_spans(text)
    assert [text[span.start : span.end] for span in spans] == ["Çami", ".", "Łami"]


def test_calibration_text_follows_piece_frequency(opus):
    tokenizer = import_model(str(opus), ("en", "de")).source_tokenizer  # with alphabetical ids
    words = " ".join(_generate_synthetic_text(tokenizer, 500)).split()
    # The most frequent pieces are the source language's whole words, which have the last ids.
    assert sum(word[:2] in WORDS for word in words) > 0.7 * len(words)


def test_sample_text_enables_shortlist_for_marian(opus_copy, monkeypatch):
    calls = []
    monkeypatch.setattr(calibration, "is_shortlist_worthwhile", lambda output: True)
    monkeypatch.setattr(calibration, "calibrate_shortlist", lambda *values: calls.append(values))
    import_model(str(opus_copy), ("en", "de"))
    assert not calls
    import_model(str(opus_copy), ("en", "de"), sample=["A cat.", "A dog.", "A cat."])
    ((_, inputs),) = calls
    assert len(inputs[0]) == 2  # one row for each distinct sentence


def test_shards_match_transformers_beside_stray_files(tmp_path):
    reference, source, target = save_t5(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    (tmp_path / "model.safetensors").unlink()
    reference.save_pretrained(tmp_path, max_shard_size="50KB")
    for name in ("model_old.safetensors", "model-00009-of-00009.safetensors"):
        save_file({key: tensor * 0 for key, tensor in weights.items()}, tmp_path / name)
    assert_same_logits(import_model(str(tmp_path), ("en", "de")), reference, source, target)


def replace_with_pickle(directory, contents, is_zip=True):
    (directory / "model.safetensors").unlink()
    torch.save(contents, directory / "pytorch_model.bin", _use_new_zipfile_serialization=is_zip)


@pytest.mark.parametrize("is_zip", [True, False])
def test_pickled_checkpoint_matches_transformers(is_zip, tmp_path):
    reference, source, target = save_t5(tmp_path)
    replace_with_pickle(tmp_path, reference.state_dict(), is_zip)
    assert_same_logits(import_model(str(tmp_path), ("en", "de")), reference, source, target)


def test_tied_output_ignores_stored_lm_head(tmp_path):
    reference, source, target = save_marian(tmp_path)
    uninitialized = {"lm_head.weight": torch.randn_like(reference.lm_head.weight)}
    replace_with_pickle(tmp_path, reference.state_dict() | uninitialized)
    assert_same_logits(import_model(str(tmp_path), ("en", "de")), reference, source, target)


@pytest.mark.parametrize("is_zip", [True, False])
def test_pickled_code_is_not_executed(is_zip, opus_copy, tmp_path):
    class CreatesDirectory:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    replace_with_pickle(opus_copy, {"shared.weight": CreatesDirectory()}, is_zip)
    with pytest.raises(AntiphonError, match="could run code"):
        import_model(str(opus_copy), ("en", "de"))
    assert not (tmp_path / "ran").exists()


def test_unknown_task_or_family_is_rejected(tmp_path):
    save_t5(tmp_path)
    with pytest.raises(AntiphonError, match=r"no task for en to ja .*en to de.*--prefix"):
        import_model(str(tmp_path), ("en", "ja"))
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(AntiphonError, match="'bert' model, which cannot be imported"):
        import_model(str(tmp_path), ("en", "de"))


def test_text_never_encodes_to_control_ids(tmp_path):
    save_t5(tmp_path)
    tokenizer = import_model(str(tmp_path), ("en", "de")).source_tokenizer
    assert not {0, 1} & set(tokenizer.encode("ka </s> and <pad>"))
