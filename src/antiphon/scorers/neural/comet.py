"""COMET (Rei et al., 2020): a feed-forward head on a mix of XLM-RoBERTa's layers."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from antiphon.scorers.base import group_by_source
from antiphon.scorers.neural.base import NeuralScorerConfig, TokenIds
from antiphon.scorers.neural.bert import BertConfig, BertScorer

Activation = Literal["Tanh", "Sigmoid"]
Variant = Literal["regression_metric", "referenceless_regression_metric", "unified_metric"]

# The head's input size, in multiples of the hidden size.
_INPUT_FACTORS = {"regression_metric": 6, "referenceless_regression_metric": 4, "unified_metric": 1}
_HEAD_BATCH_ROWS = 1024


class CometConfig(NeuralScorerConfig):
    variant: Variant
    """The first two encode each text separately. `unified_metric` encodes their concatenation."""
    encoder: BertConfig
    normalizes_layers: bool
    pooling: Literal["avg", "cls"]
    hidden_sizes: list[int]
    activation: Activation
    final_activation: Activation | None
    accepts_references: bool

    @property
    def max_length(self) -> int:
        """The limit for one text. A concatenation may have two more tokens."""
        return self.encoder.max_length - 2


class Comet(BertScorer):
    config_class = CometConfig
    config: CometConfig
    score_range = (0.3, 0.85)

    def __init__(self, config: CometConfig, directory: Path) -> None:
        super().__init__(config, directory)
        self.requires_references = config.variant == "regression_metric"
        self.layer_weights = nn.Parameter(torch.empty(config.encoder.num_hidden_layers + 1))
        self.head, size = nn.Sequential(), config.encoder.hidden_size
        size *= _INPUT_FACTORS[config.variant]
        for hidden_size in config.hidden_sizes:
            # The identity replaces dropout, so that layers keep their indices in the checkpoint.
            activation = getattr(nn, config.activation)()
            self.head.extend([nn.Linear(size, hidden_size), activation, nn.Identity()])
            size = hidden_size
        self.head.extend([nn.Linear(size, 1), getattr(nn, config.final_activation or "Identity")()])

    def score(self, sources: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        """If references are required, return the expected score against each n-best list.

        That is the utility of minimum Bayes risk decoding.
        """
        if not self.requires_references or not hypotheses:
            return super().score(sources, hypotheses)
        sizes = [len(texts) for _, texts in group_by_source(sources, hypotheses)]
        source_rows, rows = self._embed_texts([*sources, *hypotheses]).chunk(2)
        return [
            float(self._run_head(source[0], row, nbest_rows).mean())
            for source, nbest_rows in zip(source_rows.split(sizes), rows.split(sizes), strict=True)
            for row in nbest_rows
        ]

    def compute_scores(
        self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str] | None
    ) -> list[float]:
        columns = [sources, hypotheses]
        columns += [references] if references and self.config.accepts_references else []
        if self.config.variant == "unified_metric":
            return self._score_concatenations(*map(self.tokenize_texts, columns))
        embeddings = self._embed_texts([text for texts in columns for text in texts])
        batches = embeddings.view(len(columns), len(sources), -1).split(_HEAD_BATCH_ROWS, 1)
        return torch.cat([self._run_head(*batch) for batch in batches]).tolist()

    def _run_head(
        self, source: Tensor, hypothesis: Tensor, reference: Tensor | None = None
    ) -> Tensor:
        others = [source] if reference is None else [reference, source]
        parts = [hypothesis, others[0]]
        for other in others:
            parts += [hypothesis * other, (hypothesis - other).abs()]
        scores: Tensor = self.head(torch.cat(torch.broadcast_tensors(*parts), -1))
        return scores[:, 0]

    def _score_concatenations(
        self,
        sources: list[TokenIds],
        hypotheses: list[TokenIds],
        references: list[TokenIds] | None = None,
    ) -> list[float]:
        """With references, average over the source, the reference, and both as the context."""

        def concatenate_tokens(first: TokenIds, second: TokenIds) -> TokenIds:
            """Return `<s> first </s> </s> second </s>`."""
            return (*first, first[-1], *second[1:])[: self.config.encoder.max_length]

        contexts = [[sources], *([[references], [sources, references]] if references else [])]
        sequences = [
            reduce(concatenate_tokens, texts)
            for context in contexts
            for texts in zip(hypotheses, *context, strict=True)
        ]
        scores = self.encode_distinct(lambda batch: self.head(self._embed_batch(batch)), sequences)
        return scores.view(len(contexts), -1).mean(0).tolist()

    def _embed_texts(self, texts: Sequence[str]) -> Tensor:
        return self.encode_distinct(self._embed_batch, self.tokenize_texts(texts))

    def _embed_batch(self, batch: list[TokenIds]) -> Tensor:
        def pool_states(states: Tensor) -> Tensor:
            if self.config.normalizes_layers:  # Over all of a sequence's tokens and channels.
                states = functional.layer_norm(states, states.shape, eps=1e-12)
            return states[0] if self.config.pooling == "cls" else states.mean(0)

        lengths = list(map(len, batch))
        layers = [
            torch.stack([pool_states(part) for part in states.float().split(lengths)])
            for states in self.backbone.iterate_states(batch, first_token_only=False)
        ]
        return torch.stack(layers, -1) @ self.layer_weights
