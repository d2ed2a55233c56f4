"""Conversion of mBART-50 (Tang et al., 2020)."""

import re

from torch import Tensor

from antiphon.errors import AntiphonError
from antiphon.models.config import TransformerConfig
from antiphon.models.model import ModelConfig
from antiphon.pretrained import bart, multilingual
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.pretrained.vocabulary import read_vocabulary
from antiphon.text.tokenizers.base import Tokenizer

# The language tags follow the SentencePiece vocabulary in this order, and then comes `<mask>`.
_TAGS = """
    ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT lv_LV
    my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL hr_HR id_ID
    ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN th_TH tl_XX uk_UA
    ur_PK xh_ZA gl_ES sl_SI
"""
_TAG_PATTERN = re.compile(r"([a-z]{2,3}_[A-Z]{2})")


def convert_config(
    checkpoint: Checkpoint, languages: tuple[str, str], prefix: str | None
) -> tuple[ModelConfig, Tokenizer, Tokenizer]:
    """Return the model config and the source and target tokenizers."""
    settings = checkpoint.config | checkpoint.read_optional_json("tokenizer_config.json")
    tokenizer_class = settings.get("tokenizer_class") or checkpoint.config.get("tokenizer_class")
    if (tokenizer_class or "MBartTokenizer").removesuffix("Fast") == "MBartTokenizer":
        raise AntiphonError(
            f"{checkpoint.name} cannot be imported: it uses MBartTokenizer, which puts the "
            "language tag after the source. Only mBART-50 is supported, with MBart50Tokenizer."
        )
    vocabulary = read_vocabulary(checkpoint, "sentencepiece.bpe.model", fairseq_order=True)
    if not (checkpoint.directory / "tokenizer.json").is_file():
        first_id = len(vocabulary.subword_model.get_pieces()) + 1
        tokens = [*_TAGS.split(), "<mask>"]
        vocabulary.ids |= {token: token_id for token_id, token in enumerate(tokens, first_id)}
    architecture = _convert_architecture(checkpoint)
    return multilingual.convert_config(vocabulary, _TAG_PATTERN, architecture, languages, prefix)


def _convert_architecture(checkpoint: Checkpoint) -> TransformerConfig:
    return bart.convert_architecture(
        checkpoint,
        positions="learned",
        first_position=bart.LEARNED_POSITION_OFFSET,
        max_positions=checkpoint.config["max_position_embeddings"],
        embedding_norm=True,
    )


def convert_weights(checkpoint: Checkpoint, original: dict[str, Tensor]) -> dict[str, Tensor]:
    """Map the checkpoint's `original` weights to the keys of `Transformer`."""
    return bart.convert_weights(_convert_architecture(checkpoint), original)
