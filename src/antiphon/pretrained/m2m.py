"""Conversion of M2M100 (Fan et al., 2021) and NLLB (2022), which share an architecture."""

import re

from torch import Tensor

from antiphon.errors import AntiphonError
from antiphon.models.config import TransformerConfig
from antiphon.models.model import ModelConfig
from antiphon.pretrained import bart, multilingual
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.pretrained.vocabulary import read_numbered_vocabulary, read_vocabulary
from antiphon.text.tokenizers.base import Tokenizer

# M2M100's language tags follow its vocabulary in this order, which a checkpoint may not record.
_M2M100_LANGUAGES = """
    af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha
    he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my
    ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz
    vi wo xh yi yo zh zu
"""
_M2M100_TAG = re.compile(r"__([a-z]{2,3}(?:[-_][A-Za-z]+)?)__")
_NLLB_TAG = re.compile(r"([a-z]{3}_[A-Z][a-z]{3})")
_SENTENCEPIECE_FILE = "sentencepiece.bpe.model"


def convert_config(
    checkpoint: Checkpoint, languages: tuple[str, str], prefix: str | None
) -> tuple[ModelConfig, Tokenizer, Tokenizer]:
    """Return the model config and the source and target tokenizers."""
    settings = checkpoint.read_optional_json("tokenizer_config.json")
    if settings.get("legacy_behaviour") or settings.get("language_codes", "m2m100") != "m2m100":
        raise AntiphonError(
            f"{checkpoint.name} cannot be imported: its tokenizer_config.json sets "
            "legacy_behaviour, or language_codes other than m2m100."
        )
    if (checkpoint.directory / "vocab.json").exists():
        vocabulary = read_numbered_vocabulary(checkpoint, _SENTENCEPIECE_FILE, "vocab.json")
        first_id = len(checkpoint.read_json("vocab.json"))
        codes = enumerate(_M2M100_LANGUAGES.split(), first_id)
        vocabulary.ids |= {f"__{code}__": tag_id for tag_id, code in codes}
    else:
        vocabulary = read_vocabulary(checkpoint, _SENTENCEPIECE_FILE, fairseq_order=True)
    tag_pattern = _M2M100_TAG if "__en__" in vocabulary.ids else _NLLB_TAG
    architecture = _convert_architecture(checkpoint)
    return multilingual.convert_config(vocabulary, tag_pattern, architecture, languages, prefix)


def _convert_architecture(checkpoint: Checkpoint) -> TransformerConfig:
    return bart.convert_architecture(
        checkpoint,
        output_bias=False,
        first_position=checkpoint.config["pad_token_id"] + 1,
        sinusoid_span=checkpoint.config["d_model"] // 2 - 1,
    )


def convert_weights(checkpoint: Checkpoint, original: dict[str, Tensor]) -> dict[str, Tensor]:
    """Map the checkpoint's `original` weights to the keys of `Transformer`."""
    return bart.convert_weights(_convert_architecture(checkpoint), original)
