"""Tokenizer files that transformers' `AutoTokenizer` loads, and that encode text as a model does.

A model with one subword model gets a `tokenizer.json`. With two, it gets the files of
`MarianTokenizer`, the only tokenizer class with separate source and target vocabularies.
"""

import json
import re
import unicodedata
from functools import cache
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any

import sentencepiece
import tokenizers
from tokenizers import Regex, decoders, models, normalizers, processors

from antiphon.errors import import_extra
from antiphon.files import write_json
from antiphon.models.model import Model
from antiphon.text.languages import to_language_tag
from antiphon.text.lines import to_single_line
from antiphon.text.tokenizers.base import Tokenizer
from antiphon.text.tokenizers.pretrained import PretrainedTokenizer
from antiphon.text.tokenizers.spm import ESCAPED_SPACE_MARK, SPACE_MARK, SentencePieceTokenizer
from antiphon.text.tokenizers.subword_models import (
    UNREACHABLE_SCORE,
    JsonSubwordModel,
    SentencePieceModel,
    SubwordModel,
)

_UNNAMED_TOKEN = re.compile(r"<spare \d+>")


def write_tokenizer(model: Model, directory: Path, merge_vocabularies: bool) -> None:
    """Write the tokenizer files of `model` to `directory`.

    `merge_vocabularies` is for a runtime that reads tokens and not ids. With separate vocabularies,
    `convert_ids_to_tokens` would look up a source's ids among the target's tokens.
    """
    source = model.source_tokenizer
    settings = {
        "eos_token": "</s>",
        "unk_token": "<unk>",
        "pad_token": source.get_tokens()[get_padding_id(source)],
        "clean_up_tokenization_spaces": False,
        "split_special_tokens": True,  # `</s>` in a source is text
        "model_input_names": ["input_ids", "attention_mask"],
    }
    if has_one_subword_model(model):
        settings |= _write_json_tokenizer(model, directory)
    else:
        settings |= _write_marian_tokenizer(model, directory, merge_vocabularies)
    write_json(directory / "tokenizer_config.json", settings)


def has_one_subword_model(model: Model) -> bool:
    source, target = map(_get_subword_model, (model.source_tokenizer, model.target_tokenizer))
    if isinstance(source, JsonSubwordModel) or isinstance(target, JsonSubwordModel):
        return True
    has_equal_ids = model.source_tokenizer.get_tokens() == model.target_tokenizer.get_tokens()
    return has_equal_ids and source.model_proto == target.model_proto


def get_padding_id(tokenizer: Tokenizer) -> int:
    """Return the id of `<pad>`, or of EOS in a vocabulary without one."""
    tokens = tokenizer.get_tokens()
    return tokens.index("<pad>") if "<pad>" in tokens else tokenizer.eos_id


def get_prefix_text(model: Model) -> str:
    """Return the text of the tokens that precede each source, with a trailing space if any."""
    text = model.source_tokenizer.decode(model.config.source_prefix)
    return text and f"{text} "


def _write_json_tokenizer(model: Model, directory: Path) -> dict[str, Any]:
    """Write a `tokenizer.json` that adds the source prefix and EOS, and return its settings."""
    source, tokens = model.source_tokenizer, model.source_tokenizer.get_tokens()
    subword_model = _get_subword_model(source)
    if isinstance(subword_model, JsonSubwordModel):
        tokenizer = tokenizers.Tokenizer.from_str(json.dumps(subword_model.definition))
    else:
        tokenizer = _convert_sentencepiece(subword_model, tokens)
    special_tokens = (tokens[token_id] for token_id in (source.eos_id, *source.suppressed_ids))
    tokenizer.add_special_tokens(list(filterfalse(_UNNAMED_TOKEN.fullmatch, special_tokens)))
    steps: list[Any] = [normalizers.NFC()] if isinstance(source, SentencePieceTokenizer) else []
    if prefix := get_prefix_text(model):
        # Users of the original checkpoint prepend the prefix themselves, which would repeat it.
        steps.append(normalizers.Replace(Regex(rf"\A{re.escape(prefix)}(?=\s*\S)"), ""))
    steps += [normalizers.Replace(*pair) for pair in _get_replacements(source).items()]
    if tokenizer.normalizer is not None:
        steps.append(tokenizer.normalizer)
    tokenizer.normalizer = normalizers.Sequence(steps)
    prefix_ids = list(model.config.source_prefix)
    groups = {"prefix": prefix_ids, "eos": [source.eos_id]}
    tokenizer.post_processor = processors.TemplateProcessing(
        single="prefix $A eos",
        special_tokens=[
            {"id": name, "ids": ids, "tokens": [tokens[token_id] for token_id in ids]}
            for name, ids in groups.items()
        ],
    )
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Replace(SPACE_MARK, " "),
            decoders.Replace(ESCAPED_SPACE_MARK, SPACE_MARK),
            decoders.Replace(Regex(r"\A +| +\z"), ""),
        ]
    )
    (directory / "tokenizer.json").write_text(tokenizer.to_str(), encoding="utf-8")
    return {"tokenizer_class": "PreTrainedTokenizerFast"}


def _convert_sentencepiece(subword_model: SentencePieceModel, tokens: list[str]) -> Any:
    """Return an equivalent `tokenizers.Tokenizer` whose vocabulary is `tokens`."""
    proto = _parse_model_proto(subword_model)
    ids = {token: token_id for token_id, token in enumerate(tokens)}
    text_types = proto.SentencePiece.NORMAL, proto.SentencePiece.USER_DEFINED
    scores = {piece.piece: piece.score for piece in proto.pieces if piece.type in text_types}
    has_bytes = proto.trainer_spec.byte_fallback
    if proto.trainer_spec.model_type == proto.trainer_spec.BPE:
        # SentencePiece merges the adjacent pair whose concatenation has the highest score.
        merges = [
            (piece[:index], piece[index:])
            for piece in sorted(filter(ids.__contains__, scores), key=lambda piece: -scores[piece])
            for index in range(1, len(piece))
            if piece[:index] in ids and piece[index:] in ids
        ]
        tokenizer = tokenizers.Tokenizer(
            models.BPE(ids, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=has_bytes)
        )
    else:
        entries = [(token, scores.get(token, UNREACHABLE_SCORE)) for token in tokens]
        tokenizer = tokenizers.Tokenizer(models.Unigram(entries, ids["<unk>"], has_bytes))
    spec, steps = proto.normalizer_spec, list[Any]()
    if spec.precompiled_charsmap:
        steps.append(normalizers.Precompiled(spec.precompiled_charsmap))
    if spec.remove_extra_whitespaces:
        steps.append(normalizers.Replace(Regex(r"\A +| +\z| (?= )"), ""))
    if spec.add_dummy_prefix:
        steps.append(normalizers.Prepend(" "))
    tokenizer.normalizer = normalizers.Sequence([*steps, normalizers.Replace(" ", SPACE_MARK)])
    added_tokens = subword_model.added_tokens
    tokenizer.add_tokens([tokenizers.AddedToken(token, normalized=False) for token in added_tokens])
    return tokenizer


def _write_marian_tokenizer(
    model: Model, directory: Path, merge_vocabularies: bool
) -> dict[str, Any]:
    """Write a SentencePiece model and a vocabulary for each side, and return their settings."""
    source, target = model.source_tokenizer, model.target_tokenizer
    (directory / "source.spm").write_bytes(_embed_normalization(source))
    (directory / "target.spm").write_bytes(_embed_normalization(target))
    vocabularies = {"vocab.json": source.get_tokens(), "target_vocab.json": target.get_tokens()}
    if merge_vocabularies or source.get_tokens() == target.get_tokens():
        vocabularies = {"vocab.json": list(dict.fromkeys(chain(*vocabularies.values())))}
    for name, tokens in vocabularies.items():
        write_json(directory / name, {token: token_id for token_id, token in enumerate(tokens)})
    subword_model = _get_subword_model(source)
    assert isinstance(subword_model, SentencePieceModel)
    added_tokens = {
        source.get_tokens().index(token): {"content": token, "special": False}
        for token in subword_model.added_tokens
    }
    return {
        "tokenizer_class": "MarianTokenizer",
        "source_lang": to_language_tag(model.config.languages[0]),
        "target_lang": to_language_tag(model.config.languages[1]),
        "separate_vocabs": len(vocabularies) > 1,
        "added_tokens_decoder": added_tokens,
        "split_special_tokens": not added_tokens,  # in this class, it splits added tokens too
    }


def _embed_normalization(tokenizer: Tokenizer) -> bytes:
    """Return a SentencePiece model that also normalizes text as `tokenizer` does beforehand."""
    subword_model = _get_subword_model(tokenizer)
    assert isinstance(subword_model, SentencePieceModel)
    proto = _parse_model_proto(subword_model)
    sentencepiece.set_min_log_level(2)
    rules = dict(_get_nfc_rules()) if isinstance(tokenizer, SentencePieceTokenizer) else {}
    if proto.normalizer_spec.precompiled_charsmap:
        original = sentencepiece.SentencePieceNormalizer(model_proto=subword_model.model_proto)
        rules |= dict(original.decompile())
    replacements = _get_replacements(tokenizer)
    if not replacements:
        return subword_model.model_proto
    rules |= {old: rules.get(new, new) for old, new in replacements.items()}
    normalizer = sentencepiece.SentencePieceNormalizer(norm_map=list(rules.items()))
    spec = type(proto.normalizer_spec).FromString(normalizer.serialized_normalizer_spec())
    proto.normalizer_spec.precompiled_charsmap = spec.precompiled_charsmap
    return proto.SerializeToString()


@cache
def _get_nfc_rules() -> dict[str, str]:
    """Map the decomposed spellings of each character to its NFC form."""
    rules: dict[str, str] = {}
    for character in map(chr, range(0x30000)):  # no later character has a decomposition
        if (decomposed := unicodedata.normalize("NFD", character)) != character:
            composed = unicodedata.normalize("NFC", character)
            partial = unicodedata.normalize("NFC", decomposed[:-1]) + decomposed[-1]
            rules |= dict.fromkeys({character, decomposed, partial} - {composed}, composed)
    return rules


def _get_replacements(tokenizer: Tokenizer) -> dict[str, str]:
    """Return the characters that `tokenizer` replaces before its subword model reads the text."""
    if isinstance(tokenizer, PretrainedTokenizer):
        return tokenizer.replacements
    line_breaks = [char for char in map(chr, range(0x2030)) if to_single_line(char) != char]
    return {SPACE_MARK: ESCAPED_SPACE_MARK, **dict.fromkeys(line_breaks, " ")}


def _get_subword_model(tokenizer: Tokenizer) -> SubwordModel:
    if isinstance(tokenizer, PretrainedTokenizer):
        return tokenizer.subword_model
    assert isinstance(tokenizer, SentencePieceTokenizer)
    return SentencePieceModel(tokenizer.model_proto)


def _parse_model_proto(subword_model: SentencePieceModel) -> Any:
    schema = import_extra("sentencepiece.sentencepiece_model_pb2", "export")
    return schema.ModelProto.FromString(subword_model.model_proto)
