"""Imports of published configs and tokenizer files, with small random weights.

The files come from public copies on GitHub. `ANTIPHON_CHECKPOINT_FILES` can instead name a
directory that has them, with one subdirectory for each key of `COPIES`.
"""

import os
import shutil
from pathlib import Path

import httpx2
import pytest
import torch
import transformers
from checkpoints import BART_SIZES, assert_same_logits, save_randomized

from antiphon.errors import AntiphonError
from antiphon.pretrained.converter import import_model
from antiphon.text.character_coverage import CharacterCoverage

pytestmark = pytest.mark.slow

MARIAN_FILES = ["source.spm", "target.spm", "vocab.json", "config.json", "tokenizer_config.json"]
COPIES = {
    "opus-mt-en-mg": (
        "radomd92/opus-mt-en-mg/83bbfea3148d128595cc08615ce19a2607bfb692",
        MARIAN_FILES,
    ),
    "opus-mt-tc-big-fr-en": (
        "chakra1166/hski_fr_en_model/1bcf944a22b009bf4f10234c1ced87374a372117",
        [*MARIAN_FILES, "generation_config.json"],
    ),
    "opus-mt-en-zh": (
        "twelwel/LST/f27595b04563e4214ba5e78b96b98eb13d9b4912/models/opus-mt-en-zh",
        [*MARIAN_FILES, "generation_config.json"],
    ),
    "m2m100_418M": (
        "clap-esp/clap-ai-core/a47276dd4362675032dffd24c57fb70606e14e07/API/models/m2m100_418M",
        ["sentencepiece.bpe.model", "added_tokens.json", *MARIAN_FILES[2:]],
    ),
}
ENGLISH = "The 2 old houses (built in 1932) weren't sold; nobody knows why."


def create_checkpoint(name, directory):
    """Copy the published files of `name` to `directory`, with weights in the pre-1.6 format."""
    url_path, file_names = COPIES[name]
    for file_name in file_names:
        if local_directory := os.environ.get("ANTIPHON_CHECKPOINT_FILES"):
            shutil.copy(Path(local_directory, name, file_name), directory)
            continue
        try:
            response = httpx2.get(f"https://raw.githubusercontent.com/{url_path}/{file_name}")
            (directory / file_name).write_bytes(response.raise_for_status().content)
        except httpx2.HTTPError as error:
            pytest.skip(f"cannot fetch {name} ({error}); set ANTIPHON_CHECKPOINT_FILES")
    config = transformers.AutoConfig.from_pretrained(directory, **BART_SIZES)
    network = transformers.AutoModelForSeq2SeqLM.from_config(config)
    network = save_randomized(network, directory / "weights")
    shutil.copy(directory / "weights" / "config.json", directory)
    path = directory / "pytorch_model.bin"
    torch.save(network.state_dict(), path, _use_new_zipfile_serialization=False)
    return network


@pytest.mark.parametrize(
    ("name", "languages", "prefix", "source", "target"),
    [
        ("opus-mt-en-mg", ("en", "mg"), "", ENGLISH, "Efa antitra ny trano."),
        ("opus-mt-tc-big-fr-en", ("fr", "en"), "", "Où est l'hôtel de ville ?", ENGLISH),
        ("opus-mt-en-zh", ("en", "zh-TW"), ">>cmn_Hant<< ", ENGLISH, "這棟房子很舊。"),
        ("m2m100_418M", ("en", "ja"), "", ENGLISH, "その家は古い。"),
    ],
)
def test_ids_and_logits_match_transformers(name, languages, prefix, source, target, tmp_path):
    reference = create_checkpoint(name, tmp_path)
    tags = {"src_lang": languages[0], "tgt_lang": languages[1]} if "m2m" in name else {}
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path, **tags)
    encoded = tokenizer(prefix + source, text_target=target)
    model = import_model(str(tmp_path), languages)
    assert_same_logits(model, reference, encoded.input_ids, encoded.labels, (source, target))


def test_unknown_capitals_and_quotes_are_translated(tmp_path):
    create_checkpoint("opus-mt-tc-big-fr-en", tmp_path)
    tokenizer = import_model(str(tmp_path), ("fr", "en")).source_tokenizer
    text = "Ça va. Êtes-vous l’ami de Çelik ?"
    spans = CharacterCoverage(tokenizer, "fr").find_unsupported_spans(text)
    assert [text[span.start : span.end] for span in spans] == ["Çelik"]
    assert tokenizer.unknown_id not in tokenizer.encode(text)


def test_wrong_languages_and_vocabularies_are_rejected(tmp_path):
    for name in ("opus-mt-en-mg", "m2m100_418M"):
        (tmp_path / name).mkdir()
        create_checkpoint(name, tmp_path / name)
    with pytest.raises(AntiphonError, match="translates en to mg only"):
        import_model(str(tmp_path / "opus-mt-en-mg"), ("ja", "de"))
    with pytest.raises(AntiphonError, match="no language tag for zh-TW"):
        import_model(str(tmp_path / "m2m100_418M"), ("en", "zh-TW"))
    shutil.copy(tmp_path / "m2m100_418M" / "vocab.json", tmp_path / "opus-mt-en-mg")
    with pytest.raises(AntiphonError, match="has only 34% of the pieces"):
        import_model(str(tmp_path / "opus-mt-en-mg"), ("en", "mg"))
