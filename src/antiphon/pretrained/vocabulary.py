"""A checkpoint's vocabulary, read from any of the layouts that transformers writes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from antiphon.errors import AntiphonError
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.text.character_coverage import ASCII_EQUIVALENTS
from antiphon.text.tokenizers.pretrained import PretrainedTokenizer
from antiphon.text.tokenizers.subword_models import (
    JsonSubwordModel,
    SentencePieceModel,
    SubwordModel,
    compile_token_pattern,
)

_STANDARD_SPECIAL_TOKENS = {"<s>", "</s>", "<pad>", "<unk>", "<mask>"}
# OPUS-MT's vocabularies have 99% of their SentencePiece pieces, and up to 70% of another model's.
_MIN_PIECE_COVERAGE = 0.8
# Embedding matrices are padded to a multiple of at most this many rows.
_MAX_PADDING_ROWS = 1024


@dataclass
class Vocabulary:
    checkpoint: Checkpoint
    subword_model: SubwordModel
    ids: dict[str, int]
    special_tokens: set[str]  # including language tags; text never maps to them

    def create_tokenizer(
        self, vocab_size: int, suppressed_ids: Iterable[int] = ()
    ) -> PretrainedTokenizer:
        """Create the tokenizer of a network with `vocab_size` embeddings.

        Special tokens, `suppressed_ids` and unused ids are never generated.
        """
        self._check_size(vocab_size)
        tokens_by_id = {token_id: token for token, token_id in self.ids.items()}
        tokens = [tokens_by_id.get(index, f"<spare {index}>") for index in range(vocab_size)]
        special_tokens = self.special_tokens - {"</s>", "<unk>"}
        control_ids = {
            token_id
            for token_id, token in enumerate(tokens)
            if token_id not in tokens_by_id or token in special_tokens
        }
        return PretrainedTokenizer(
            self.subword_model,
            tokens,
            self.ids["</s>"],
            self.ids["<unk>"],
            list(control_ids.union(suppressed_ids)),
            self._character_replacements,
        )

    def encode_prefix(self, prefix: str) -> list[int]:
        """Return the ids of `prefix`, in which, unlike in a source, special tokens are matched."""
        split_text = self.subword_model.split_text
        # MADLAD's tags are pieces of its subword model, which puts a word boundary before them.
        separate_tokens = [
            token
            for token in self.special_tokens & self.ids.keys()
            if token in prefix and token not in split_text(token)
        ]
        return [
            self.ids.get(piece, self.ids["<unk>"])
            for index, part in enumerate(compile_token_pattern(separate_tokens).split(prefix))
            for piece in ([part] if index % 2 else split_text(part.strip()))
        ]

    @cached_property
    def _character_replacements(self) -> dict[str, str]:
        """Map each unknown quote, dash or capital letter to its known ASCII or lowercase form."""

        def is_known(character: str) -> bool:
            pieces = self.subword_model.split_text(character)
            return all(piece in self.ids and piece != "<unk>" for piece in pieces)

        # A pruned vocabulary can have a character only inside pieces, which must stay reachable.
        pieces = filter(self.ids.__contains__, self.subword_model.get_pieces())
        used_characters = set("".join(pieces))
        capitals = filter(str.isupper, map(chr, range(0x10000)))
        candidates = ASCII_EQUIVALENTS | {capital: capital.lower() for capital in capitals}
        return {
            character: replacement
            for character, replacement in candidates.items()
            if character not in used_characters
            and is_known(replacement)
            and not is_known(character)
        }

    def _check_size(self, vocab_size: int) -> None:
        text_ids = [index for token, index in self.ids.items() if token not in self.special_tokens]
        is_too_small = vocab_size > max(2 * len(self.ids), len(self.ids) + _MAX_PADDING_ROWS)
        if max(text_ids) >= vocab_size or is_too_small:
            raise AntiphonError(
                f"{self.checkpoint.name}: the tokenizer has ids up to {max(text_ids):,}, but "
                f"config.json has vocab_size = {vocab_size:,}. Use the tokenizer files that were "
                "saved with this model."
            )


def read_numbered_vocabulary(
    checkpoint: Checkpoint, sentencepiece_file: str, vocabulary_file: str
) -> Vocabulary:
    """Read a SentencePiece model whose pieces have the ids in the JSON `vocabulary_file`."""
    ids = checkpoint.read_json(vocabulary_file)
    vocabulary = _read_sentencepiece_vocabulary(checkpoint, sentencepiece_file, ids)
    pieces = vocabulary.subword_model.get_pieces()
    if (coverage := sum(piece in ids for piece in pieces) / len(pieces)) < _MIN_PIECE_COVERAGE:
        raise AntiphonError(
            f"{checkpoint.name}: {vocabulary_file} has only {coverage:.0%} of the pieces in "
            f"{sentencepiece_file}. Use the tokenizer files that were saved with this model."
        )
    return vocabulary


def read_vocabulary(
    checkpoint: Checkpoint, sentencepiece_file: str, fairseq_order: bool = False
) -> Vocabulary:
    """Read `tokenizer.json`, `sentencepiece_file` or both, whichever the checkpoint has.

    With `fairseq_order`, the pieces follow fairseq's four special tokens and not their own three.
    """
    has_sentencepiece = (checkpoint.directory / sentencepiece_file).is_file()
    if not (definition := checkpoint.read_optional_json("tokenizer.json")):
        if not has_sentencepiece:
            raise AntiphonError(
                f"{checkpoint.name} has neither tokenizer.json nor {sentencepiece_file}. Save its "
                "tokenizer into the same directory with `save_pretrained`."
            )
        pieces = _read_sentencepiece(checkpoint, sentencepiece_file).get_pieces()
        tokens = ["<s>", "<pad>", "</s>", "<unk>", *pieces[3:]] if fairseq_order else pieces
        return _read_sentencepiece_vocabulary(
            checkpoint, sentencepiece_file, _enumerate_tokens(tokens)
        )
    entries = definition["model"]["vocab"]
    ids = entries if isinstance(entries, dict) else _enumerate_tokens(piece for piece, _ in entries)
    added_ids, special_tokens = _read_added_tokens(checkpoint, definition["added_tokens"])
    ids = ids | added_ids
    if has_sentencepiece:
        # SentencePiece loads and encodes faster, unless only tokenizer.json was extended or pruned.
        model = _read_sentencepiece(checkpoint, sentencepiece_file)
        if ids.keys() ^ set(model.get_pieces()) <= special_tokens:
            return Vocabulary(checkpoint, model, ids, special_tokens)
    try:
        return Vocabulary(checkpoint, JsonSubwordModel(definition), ids, special_tokens)
    except Exception as error:  # tokenizers has no exception class of its own
        raise AntiphonError(f"{checkpoint.name}: tokenizer.json is invalid: {error}") from error


def _read_sentencepiece_vocabulary(
    checkpoint: Checkpoint, sentencepiece_file: str, ids: Mapping[str, int]
) -> Vocabulary:
    added_ids, special_tokens = _read_added_tokens(checkpoint, [])
    added_text = [token for token in added_ids if token not in special_tokens]
    model = _read_sentencepiece(checkpoint, sentencepiece_file, added_text)
    return Vocabulary(checkpoint, model, {**ids, **added_ids}, special_tokens)


def _read_sentencepiece(
    checkpoint: Checkpoint, name: str, added_tokens: Iterable[str] = ()
) -> SentencePieceModel:
    path = checkpoint.require_file(name)
    try:
        model = SentencePieceModel(path.read_bytes(), list(added_tokens))
        if model.get_pieces():
            return model
    except RuntimeError:
        pass
    raise AntiphonError(f"{path} is not a SentencePiece model; download it again.")


def _read_added_tokens(
    checkpoint: Checkpoint, json_tokens: list[dict[str, Any]]
) -> tuple[dict[str, int], set[str]]:
    """Return the ids of the tokens that were added to the subword model, and all special tokens.

    `json_tokens` are those of `tokenizer.json`. Without them, the older files are read.
    """
    settings = checkpoint.read_optional_json("tokenizer_config.json")
    records = json_tokens or [
        record | {"id": int(token_id)}
        for token_id, record in settings.get("added_tokens_decoder", {}).items()
    ]
    ids = {} if json_tokens else checkpoint.read_optional_json("added_tokens.json")
    ids |= {record["content"]: record["id"] for record in records}
    special_tokens = {record["content"] for record in records if record.get("special")}
    for source in (settings, checkpoint.read_optional_json("special_tokens_map.json")):
        for key in ("additional_special_tokens", "extra_special_tokens"):
            tokens = source.get(key) or []
            special_tokens |= {
                token if isinstance(token, str) else token["content"] for token in tokens
            }
    return ids, special_tokens | _STANDARD_SPECIAL_TOKENS


def _enumerate_tokens(tokens: Iterable[str]) -> dict[str, int]:
    return {token: token_id for token_id, token in enumerate(tokens)}
