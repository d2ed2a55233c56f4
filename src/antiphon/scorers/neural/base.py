"""`NeuralScorer`: a pretrained network that is a feature, a metric and a corpus filter."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from antiphon.errors import AntiphonError
from antiphon.files import read_json
from antiphon.language_models.quantization import configure_inference, quantize_network
from antiphon.options import Options
from antiphon.pretrained.checkpoint import read_tensors
from antiphon.runtime.config import Runtime
from antiphon.scorers.registry import SCORER_CONFIG_FILE
from antiphon.search.batching import create_padded_batches, run_batches

WEIGHTS_FILE, INPUT_SCALES_FILE = "weights.safetensors", "input_scales.safetensors"
_CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 512, 16_384

TokenIds = tuple[int, ...]


class NeuralScorerConfig(Options):
    """The contents of `scorer.json`."""

    type: str
    checkpoint: str
    """The name that was imported, for the metric's signature."""


class NeuralScorer(nn.Module, ABC):
    """Thread-safe. A subclass is constructed from its config and the directory of its tokenizer."""

    config_class: ClassVar[type[NeuralScorerConfig]]
    # Multiplies a score to give the metric's published value. It is -1 for an error score.
    metric_sign: ClassVar[int] = 1
    # The largest mean difference from the float32 scores at which int8 is enabled.
    max_int8_error: ClassVar[float] = 0.01
    # The typical scores of an unrelated sentence and of a correct translation.
    score_range: ClassVar[tuple[float, float]]

    config: NeuralScorerConfig
    backbone: Any  # The only part that runs in `precision`. The rest is float32.
    is_costly = True  # A system prunes its candidates before this scorer runs.
    requires_sources = True
    requires_references = False

    def __init__(self, config: Any, directory: Path) -> None:
        super().__init__()
        self.config, self.precision, self.device = config, "float32", "cpu"
        self.threads, self.batch_tokens = 1, _CPU_BATCH_TOKENS

    @classmethod
    def from_weights(
        cls, config: NeuralScorerConfig, directory: Path, weights: Mapping[str, Tensor]
    ) -> Self:
        """Create a scorer that shares the tensors in `weights`. Unused keys are ignored."""
        with torch.device("meta"):
            scorer = cls(config, directory)
        for key, expected in scorer.state_dict().items():
            if key not in weights or weights[key].shape != expected.shape:
                raise AntiphonError(
                    f"{config.checkpoint} has no weight {key} of shape {list(expected.shape)}, "
                    "which its configuration implies. Download it again."
                )
        scorer.load_state_dict(weights, strict=False, assign=True)
        return scorer.requires_grad_(False).eval()

    @classmethod
    def load(cls, directory: Path, runtime: Runtime) -> Self:
        """Load a directory that `antiphon import` wrote, and set torch's thread count."""
        path = directory / SCORER_CONFIG_FILE
        config = cls.config_class.parse(read_json(path), path)
        precision, threads = configure_inference(
            runtime, directory, (directory / INPUT_SCALES_FILE).is_file()
        )
        scorer = cls.from_weights(config, directory, read_tensors(directory / WEIGHTS_FILE))
        scorer.precision, scorer.device = precision, runtime.resolve_device()
        scorer.threads = threads
        if precision == "int8":
            scorer.quantize_backbone(load_file(directory / INPUT_SCALES_FILE))
        else:
            scorer.backbone.to(getattr(torch, precision))
        if scorer.device != "cpu":
            scorer.batch_tokens = GPU_BATCH_TOKENS
        return scorer.to(scorer.device)

    @abstractmethod
    def compute_scores(
        self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str] | None
    ) -> list[float]:
        """Return each hypothesis's score, higher for a better one. There is at least one."""

    def score(self, sources: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        return self.compute_scores(sources, hypotheses, None) if hypotheses else []

    def quantize_backbone(self, input_scales: Mapping[str, Tensor]) -> None:
        quantize_network(self.backbone, input_scales)

    def encode_distinct(
        self, encode_batch: Callable[[list[TokenIds]], Tensor], sequences: Sequence[TokenIds]
    ) -> Tensor:
        """Return one row per sequence. `encode_batch` gets each distinct one once, by length."""
        distinct = list(dict.fromkeys(sequences))
        batches = create_padded_batches(
            list(map(len, distinct)), lambda length: max(1, self.batch_tokens // length)
        )
        rows = run_batches(
            lambda batch: list(encode_batch([distinct[index] for index in batch])),
            batches,
            self.threads,
        )
        return torch.stack(list(map(dict(zip(distinct, rows, strict=True)).__getitem__, sequences)))
