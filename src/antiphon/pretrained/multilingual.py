"""The convention of M2M100, NLLB and mBART-50: each side starts with its language's tag."""

import re

from antiphon.errors import AntiphonError
from antiphon.models.config import TransformerConfig
from antiphon.models.model import ModelConfig
from antiphon.pretrained.generation_config import get_decoder_prefix, get_suppressed_ids
from antiphon.pretrained.language_tags import find_language_tag
from antiphon.pretrained.vocabulary import Vocabulary
from antiphon.text.languages import Languages, to_language_tag
from antiphon.text.tokenizers.base import Tokenizer


def convert_config(
    vocabulary: Vocabulary,
    tag_pattern: re.Pattern[str],
    architecture: TransformerConfig,
    languages: Languages,
    prefix: str | None,
) -> tuple[ModelConfig, Tokenizer, Tokenizer]:
    """Return the model config and the source and target tokenizers.

    `tag_pattern` matches the language tags in `vocabulary`, with the language code in group 1.
    """
    checkpoint, ids = vocabulary.checkpoint, vocabulary.ids
    vocab_size = checkpoint.config["vocab_size"]
    matches = (tag_pattern.fullmatch(token) for token in ids if ids[token] < vocab_size)
    tags = {match[1]: match[0] for match in matches if match}
    if not tags:
        raise AntiphonError(
            f"{checkpoint.name} has no language tags in its tokenizer files. Save its tokenizer "
            "into the same directory with `save_pretrained`."
        )
    vocabulary.special_tokens.update(tags.values())
    source_tag_id, target_tag_id = (
        ids[find_language_tag(checkpoint, language, tags)] for language in languages
    )
    start_id, *forced_ids = get_decoder_prefix(checkpoint)
    if forced_ids not in ([], [target_tag_id]):
        codes = {ids[tag]: to_language_tag(code) for code, tag in tags.items()}
        raise AntiphonError(
            f"{checkpoint.name} sets forced_bos_token_id = {forced_ids[0]}, which selects the "
            f"target language {codes.get(forced_ids[0], '(unknown)')}, not {languages[1]}. Change "
            "--to, or remove that setting from config.json and generation_config.json."
        )
    config = ModelConfig(
        languages=languages,
        architecture=architecture,
        source_prefix=(source_tag_id, *vocabulary.encode_prefix(prefix or "")),
        decoder_prefix=(start_id, target_tag_id),
    )
    target = vocabulary.create_tokenizer(vocab_size, get_suppressed_ids(checkpoint))
    return config, vocabulary.create_tokenizer(vocab_size), target
