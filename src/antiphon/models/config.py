"""Architecture configurations and their named presets."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from antiphon.errors import AntiphonError
from antiphon.options import Options


class TransformerConfig(Options):
    """The defaults train fastest. Other values reproduce papers and imported checkpoints."""

    architecture: Literal["transformer"] = "transformer"
    hidden_size: PositiveInt = Field(alias="width")
    ffn_size: PositiveInt = Field(alias="feed_forward")
    head_count: PositiveInt = Field(alias="heads")
    head_dim: int = Field(alias="head_size", default=64, gt=0, multiple_of=2)
    encoder_layers: PositiveInt
    decoder_layers: PositiveInt
    positions: Literal["rotary", "relative", "sinusoidal", "learned"] = "rotary"
    # The first token's position, and `span` in the sinusoids' frequencies 10000^(-k / span).
    first_position: int = 0
    sinusoid_span: PositiveInt | None = None
    norm: Literal["rms", "layer"] = "layer"
    norm_epsilon: float = 1e-6
    affine_norms: bool = Field(alias="learnt_norms", default=False)
    norm_after_residual: bool = False
    biases: bool = False
    activation: Literal["relu", "silu", "gelu", "gated_gelu"] = "relu"
    scaled_attention: bool = True
    scaled_embeddings: bool = True
    shared_embeddings: bool = False
    tied_output: bool = True
    # For learned positions: the number of embeddings. Later tokens reuse the last one.
    max_positions: PositiveInt = 1024
    embedding_norm: bool = False
    # If false, the output bias stays zero in training, as T5 and M2M100 have none.
    output_bias: bool = True
    # On each side, this many frequent token pairs have an embedding that is added to the token's.
    bigram_rows: int = Field(default=0, ge=0, le=1 << 22)

    @model_validator(mode="after")
    def _check_sinusoidal_size(self) -> Self:
        if self.positions == "sinusoidal" and self.hidden_size % 2:
            raise ValueError(f"width = {self.hidden_size} must be even for sinusoidal positions")
        return self

    @property
    def summary(self) -> str:
        layers = f"{self.encoder_layers} + {self.decoder_layers}"
        return f"Transformer of {layers} layers, width {self.hidden_size}"

    def estimate_multiplications(self, vocab_size: int) -> int:
        """Estimate the multiplications for one source token plus one target token."""
        attention = 4 * self.hidden_size * self.head_count * self.head_dim
        layer = attention + 2 * self.hidden_size * self.ffn_size
        decoder = self.decoder_layers * (layer + attention)
        return self.encoder_layers * layer + decoder + self.hidden_size * vocab_size

    def estimate_cache_elements(self, beam_size: int) -> int:
        """Estimate the tensor elements that static decoding allocates per row and position."""
        key_values = 2 * self.decoder_layers * self.head_count * self.head_dim
        # Self-attention cache, cross-attention keys and values, and attention masks.
        return key_values + key_values // beam_size + beam_size * (self.head_count + 2)


class RNNConfig(Options):
    architecture: Literal["recurrent"] = "recurrent"
    # opennmt: all encoder layers are bidirectional, their final states initialize the decoder, and
    # attention is Luong's "general". sockeye: only the first layer is bidirectional, learned
    # projections of the last encoder output initialize the decoder, and attention is additive.
    style: Literal["opennmt", "sockeye"]
    embedding_size: PositiveInt = Field(alias="embedding")
    hidden_size: int = Field(alias="width", gt=0, multiple_of=2)
    layers: PositiveInt  # in the encoder, and in the decoder
    layer_norm: bool = False
    tied_output: bool = False
    # Initialize uniformly in [-initial_range, initial_range]; by default, normally by fan-in.
    initial_range: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check_tied_sizes(self) -> Self:
        if self.tied_output and self.embedding_size != self.hidden_size:
            raise ValueError(
                f"tied_output requires embedding = {self.embedding_size} "
                f"to equal width = {self.hidden_size}"
            )
        return self

    @property
    def summary(self) -> str:
        return f"LSTM of {self.layers} + {self.layers} layers, width {self.hidden_size}"

    def estimate_multiplications(self, vocab_size: int) -> int:
        return (15 * self.layers + 7) * self.hidden_size**2 + self.hidden_size * vocab_size

    def estimate_cache_elements(self, beam_size: int) -> int:
        # Source keys and values, and the query-key sums of additive attention.
        return 2 * self.hidden_size // beam_size + 2 * self.hidden_size


ArchitectureConfig = TransformerConfig | RNNConfig


def _create_transformer_config(
    hidden_size: int, encoder_layers: int, decoder_layers: int, **overrides: Any
) -> TransformerConfig:
    head_dim = 32 if hidden_size < 256 else 64
    return TransformerConfig(
        hidden_size=hidden_size,
        ffn_size=4 * hidden_size,
        head_count=hidden_size // head_dim,
        head_dim=head_dim,
        encoder_layers=encoder_layers,
        decoder_layers=decoder_layers,
        **overrides,
    )


_UMD_RNN = RNNConfig(
    style="sockeye",
    embedding_size=1024,
    hidden_size=1024,
    layers=1,
    layer_norm=True,
    tied_output=True,
)
PRESETS: dict[str, ArchitectureConfig] = {
    "tiny": _create_transformer_config(128, 2, 2),
    "mini": _create_transformer_config(192, 3, 2),
    "small": _create_transformer_config(256, 3, 3),
    "medium": _create_transformer_config(384, 6, 3),
    "base": _create_transformer_config(512, 6, 6),
    "big": _create_transformer_config(1024, 6, 6),
    "nict2": RNNConfig(
        style="opennmt", embedding_size=500, hidden_size=1000, layers=2, initial_range=0.1
    ),
    "umd-rnn": _UMD_RNN,
    "umd-deep-rnn": _UMD_RNN.model_copy(update={"layers": 4}),
    # The paper's parameter count implies pre-norm blocks and biases in attention.
    "umd": _create_transformer_config(
        1024, 6, 6, positions="sinusoidal", affine_norms=True, biases=True
    ),
}


def get_preset(name: str, overrides: dict[str, Any] | None = None) -> ArchitectureConfig:
    """Return the preset `name` with `overrides`, which are keyed by external field names."""
    if name not in PRESETS:
        raise AntiphonError(f"Unknown preset {name!r}; choose from {', '.join(PRESETS)}.")
    return PRESETS[name].parse({**PRESETS[name].model_dump(), **(overrides or {})}, "shape")


def shrink_to_preset(config: ArchitectureConfig, name: str) -> ArchitectureConfig:
    """Reduce `config` to about the cost of the preset `name`, keeping its architecture type."""
    preset = PRESETS[name]
    if isinstance(config, RNNConfig):
        hidden_size = min(config.hidden_size, preset.hidden_size)
        embedding_size = min(config.embedding_size, hidden_size)
        return config.with_updates(
            hidden_size=hidden_size, embedding_size=embedding_size, initial_range=None
        )
    return preset if preset.hidden_size <= config.hidden_size else config
