"""MetricX-24 (Juraska et al., 2024): one logit of mT5's first decoding step is an error score."""

import re
from collections.abc import Sequence
from pathlib import Path

import torch
from sentencepiece import SentencePieceProcessor
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from antiphon.errors import AntiphonError
from antiphon.language_models.loading import import_transformers
from antiphon.options import Options
from antiphon.pretrained.checkpoint import Checkpoint
from antiphon.scorers.neural.base import NeuralScorer, NeuralScorerConfig, TokenIds
from antiphon.scorers.neural.saving import ConvertedScorer

ARCHITECTURE = "MT5ForRegression"
_TOKENIZER_FILE, _TOKENIZER_REPOSITORY = "spiece.model", "google/mt5-large"
_SCORE_TOKEN_ID = 250_089  # <extra_id_10>
_MAX_ERROR = 25
_MAX_TOKENS = 1535  # The published limit of 1,536 includes an end token, which is then removed.


class MT5Config(Options):
    """The fields of transformers' config that affect inference, under the same names."""

    vocab_size: int
    d_model: int
    d_kv: int
    d_ff: int
    num_layers: int
    num_decoder_layers: int
    num_heads: int
    relative_attention_num_buckets: int = 32
    relative_attention_max_distance: int = 128
    layer_norm_epsilon: float = 1e-6
    feed_forward_proj: str = "gated-gelu"


class MetricXConfig(NeuralScorerConfig):
    network: MT5Config


class MetricX(NeuralScorer):
    """The score is the negated error, from -25 to 0. A reference is optional."""

    config_class = MetricXConfig
    metric_sign = -1
    max_int8_error = 0.1
    score_range = (-20.0, -1.0)

    def __init__(self, config: MetricXConfig, directory: Path) -> None:
        super().__init__(config, directory)
        transformers = import_transformers()
        self.backbone = transformers.MT5Model(transformers.MT5Config(**dict(config.network)))
        # Both stacks get embeddings from `shared`, so that the table is stored once.
        self.backbone.encoder.embed_tokens = self.backbone.decoder.embed_tokens = None
        self.output_weight = nn.Parameter(torch.empty(config.network.d_model))
        try:
            self.tokenizer = SentencePieceProcessor(model_file=str(directory / _TOKENIZER_FILE))
        except (OSError, RuntimeError) as error:
            raise AntiphonError(
                f"{_TOKENIZER_FILE} of {config.checkpoint} is missing or invalid. "
                f"Copy it from {_TOKENIZER_REPOSITORY}."
            ) from error

    def compute_scores(
        self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str] | None
    ) -> list[float]:
        suffixes = (
            [f" reference: {text}" for text in references] if references else [""] * len(sources)
        )
        sequences = [
            tuple(self.tokenizer.encode(f"source: {source} candidate: {hypothesis}{suffix}"))
            for source, hypothesis, suffix in zip(sources, hypotheses, suffixes, strict=True)
        ]
        errors = self.encode_distinct(self._score_batch, [ids[:_MAX_TOKENS] for ids in sequences])
        return errors.clamp(0, _MAX_ERROR).neg().tolist()

    def _score_batch(self, batch: list[TokenIds]) -> Tensor:
        rows = [torch.tensor(token_ids) for token_ids in batch]
        padded = pad_sequence(rows, batch_first=True, padding_value=-1).to(self.device)
        output = self.backbone(
            inputs_embeds=self.backbone.shared(padded.clamp(min=0)),
            attention_mask=(padded >= 0).long(),
            decoder_inputs_embeds=self.backbone.shared(torch.zeros_like(padded[:, :1])),
            use_cache=False,
        )
        states: Tensor = output.last_hidden_state[:, 0]
        return states.float() @ self.output_weight


def convert_metricx(checkpoint: Checkpoint) -> ConvertedScorer:
    """Keep one row of the output layer. The tokenizer is mT5's unless the checkpoint has one."""
    values = checkpoint.config
    # Versions share an architecture but not an input format, so only the name identifies one.
    if version := re.search(r"metricx\W?(?!24)(\d\d)", Path(checkpoint.name).name, re.IGNORECASE):
        raise AntiphonError(
            f"{checkpoint.name} is MetricX-{version[1]}, whose input format is unsupported. "
            "Import google/metricx-24-hybrid-large-v2p6-bfloat16."
        )
    fields = {name: values[name] for name in MT5Config.model_fields if name in values}
    network = MT5Config.parse(fields, checkpoint.directory / "config.json")
    has_tokenizer = (checkpoint.directory / _TOKENIZER_FILE).is_file()
    base = checkpoint if has_tokenizer else Checkpoint.from_name(_TOKENIZER_REPOSITORY)
    tokenizer_path, stored = base.require_file(_TOKENIZER_FILE), checkpoint.load_weights()
    weights = {f"backbone.{key}": weight for key, weight in stored.items()}
    is_tied = values.get("tie_word_embeddings", False)
    output_rows = stored.get("lm_head.weight", stored["shared.weight"] if is_tied else None)
    if output_rows is not None and len(output_rows) > _SCORE_TOKEN_ID:
        scale = network.d_model**-0.5 if is_tied else 1
        weights["output_weight"] = output_rows[_SCORE_TOKEN_ID] * scale
    config = MetricXConfig(type="metricx", checkpoint=checkpoint.name, network=network)
    return ConvertedScorer(MetricX, config, tokenizer_path, weights)
