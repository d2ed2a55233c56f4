"""Conversion of OPUS-MT's Marian checkpoints (Tiedemann and Thottingal, 2020)."""

from torch import Tensor

from antiphon.errors import AntiphonError
from antiphon.models.config import TransformerConfig
from antiphon.models.model import ModelConfig
from antiphon.pretrained import bart
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.pretrained.generation_config import get_decoder_prefix, get_suppressed_ids
from antiphon.pretrained.language_tags import find_language_tag, is_declared_language
from antiphon.pretrained.vocabulary import read_numbered_vocabulary
from antiphon.text.tokenizers.base import Tokenizer

# Low enough to give zero probability, and finite in float16.
_PADDING_BIAS = -1e4


def convert_config(
    checkpoint: Checkpoint, languages: tuple[str, str], prefix: str | None
) -> tuple[ModelConfig, Tokenizer, Tokenizer]:
    """Return the model config and the source and target tokenizers."""
    settings = checkpoint.read_optional_json("tokenizer_config.json")
    target_file = "target_vocab.json" if settings.get("separate_vocabs") else "vocab.json"
    source = read_numbered_vocabulary(checkpoint, "source.spm", "vocab.json")
    target = read_numbered_vocabulary(checkpoint, "target.spm", target_file)
    # In a multilingual model, a source tag such as `>>fra<<` selects the target language.
    tags = {token[2:-2]: token for token in source.ids if token[:2] + token[-2:] == ">><<"}
    for vocabulary in (source, target):
        vocabulary.special_tokens.update(tags.values())
    _check_languages(checkpoint, languages, has_target_tags=bool(tags))
    if prefix is None:
        prefix = find_language_tag(checkpoint, languages[1], tags) if tags else ""
    source_size = target_size = checkpoint.config["vocab_size"]
    if not checkpoint.config.get("share_encoder_decoder_embeddings", True):
        target_size = checkpoint.config["decoder_vocab_size"]
    config = ModelConfig(
        languages=languages,
        architecture=_convert_architecture(checkpoint),
        source_prefix=tuple(source.encode_prefix(prefix)),
        decoder_prefix=get_decoder_prefix(checkpoint),
    )
    target_tokenizer = target.create_tokenizer(target_size, get_suppressed_ids(checkpoint))
    return config, source.create_tokenizer(source_size), target_tokenizer


def _check_languages(
    checkpoint: Checkpoint, languages: tuple[str, str], has_target_tags: bool
) -> None:
    """Raise unless `languages` are among those that `tokenizer_config.json` declares."""
    settings = checkpoint.read_optional_json("tokenizer_config.json")
    source, target = (settings.get(key) or "mul" for key in ("source_lang", "target_lang"))
    if not is_declared_language(source, languages[0]) or not (
        has_target_tags or is_declared_language(target, languages[1])
    ):
        raise AntiphonError(
            f"{checkpoint.name} translates {source} to {target} only, not {languages[0]} to "
            f"{languages[1]}. Change --from and --to or, if it was fine-tuned for those "
            "languages, source_lang and target_lang in its tokenizer_config.json."
        )


def _convert_architecture(checkpoint: Checkpoint) -> TransformerConfig:
    return bart.convert_architecture(checkpoint, norm_after_residual=True)


def convert_weights(checkpoint: Checkpoint, original: dict[str, Tensor]) -> dict[str, Tensor]:
    """Map the checkpoint's `original` weights to the keys of `Transformer`."""
    converted = bart.convert_weights(_convert_architecture(checkpoint), original)
    # The conversion to transformers added the padding token. Marian's softmax does not include it.
    if (padding_id := checkpoint.config["pad_token_id"]) != checkpoint.config.get("eos_token_id"):
        converted["output.bias"][padding_id] = _PADDING_BIAS
    return converted
