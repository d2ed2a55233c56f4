"""A translation model: a network with its tokenizers and configuration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import Field

from antiphon.models.base import Network
from antiphon.models.config import ArchitectureConfig, RNNConfig
from antiphon.models.rnn import RNN
from antiphon.models.transformer import Transformer
from antiphon.nn.shortlist import ShortlistPredictor
from antiphon.options import Options
from antiphon.text.tokenizers.base import Tokenizer

if TYPE_CHECKING:
    from antiphon.nn.cpu.shortlist import Int8ShortlistPredictor


class ModelConfig(Options):
    """The contents of `model.json`, without its format version and checksums."""

    languages: tuple[str, str]
    right_to_left: bool = False
    architecture: ArchitectureConfig = Field(alias="shape")
    # Token ids prepended to every source, such as a task prompt or a language tag.
    source_prefix: tuple[int, ...] = ()
    # Token ids that the decoder reads before its first prediction.
    decoder_prefix: tuple[int, ...] = Field(alias="opening", default=(0,))
    # In tokens. Longer sources are split, since the network was not trained on such lengths.
    max_source_length: int = Field(alias="longest_source", default=200)
    # Search stops at this many target tokens per source token, plus a small constant.
    length_ratio: float = 3.0
    # The `SearchOptions` from an imported checkpoint's generation config.
    search: dict[str, Any] = Field(default_factory=dict)


def create_network(
    architecture: ArchitectureConfig, source_vocab_size: int, target_vocab_size: int
) -> Network:
    """Create a network with uninitialized weights."""
    if isinstance(architecture, RNNConfig):
        return RNN(architecture, source_vocab_size, target_vocab_size)
    return Transformer(architecture, source_vocab_size, target_vocab_size)


class ModelTokenization:
    """Conversions between text and a network's token ids, which need no weights."""

    name: str
    config: ModelConfig
    source_tokenizer: Tokenizer
    target_tokenizer: Tokenizer

    def encode_sources(self, texts: Sequence[str]) -> list[list[int]]:
        """Tokenize `texts` into encoder inputs."""
        batch = self.source_tokenizer.encode_batch(texts)
        return [self.add_source_special_tokens(ids) for ids in batch]

    def encode_targets(self, texts: Sequence[str]) -> list[list[int]]:
        """Tokenize `texts` into decoder labels."""
        batch = self.target_tokenizer.encode_batch(texts)
        return [self.add_target_special_tokens(ids) for ids in batch]

    def add_source_special_tokens(self, ids: list[int]) -> list[int]:
        return [*self.config.source_prefix, *ids, self.source_tokenizer.eos_id]

    def add_target_special_tokens(self, ids: list[int]) -> list[int]:
        """Put `ids` in generation order and append EOS."""
        return [*(ids[::-1] if self.config.right_to_left else ids), self.target_tokenizer.eos_id]

    def decode_target(self, predicted_ids: Sequence[int]) -> str:
        """Detokenize `predicted_ids`, which are in generation order and end with EOS."""
        ids = predicted_ids[:-1]
        return self.target_tokenizer.decode(ids[::-1] if self.config.right_to_left else ids)


@dataclass
class Model(ModelTokenization):
    config: ModelConfig
    network: Network
    source_tokenizer: Tokenizer
    target_tokenizer: Tokenizer
    name: str = "model"  # for messages
    # `save_model` stores the first. `load_model` sets the second, for int8 only.
    shortlist_predictor: ShortlistPredictor | None = None
    int8_shortlist_predictor: "Int8ShortlistPredictor | None" = None
