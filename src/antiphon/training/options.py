"""The user's training options, and the plan in which all of them are resolved."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from antiphon.errors import import_extra
from antiphon.models.config import ArchitectureConfig
from antiphon.options import Options
from antiphon.runtime.config import Precision


class OptimizationConfig(Options):
    """The optimization settings that do not depend on the corpus or the time budget."""

    optimizer: Literal["muon", "adam", "sgd"] = Field(alias="optimiser", default="muon")
    """muon uses Muon for the hidden matrices and AdamW for the other parameters."""
    learning_rate: PositiveFloat | None = None
    """The peak learning rate. The default depends on the optimizer."""
    schedule: Literal["linear", "halving", "plateau"] = "linear"
    """Decay linearly, halve in each of the last 6 sixteenths, or reduce on a dev loss plateau."""
    warmup_ratio: float = Field(alias="warm_up", default=0.03, ge=0, le=1)
    """The fraction of the steps used for linear warmup."""
    weight_decay: float = Field(default=0.1, ge=0)
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)
    max_grad_norm: PositiveFloat = Field(alias="clip", default=1.0)
    """Gradients are clipped to this global norm."""
    loss_per: Literal["token", "sentence"] = "token"
    batch_sentences: PositiveInt | None = None
    """The batch size in sentence pairs, instead of tokens."""
    micro_batch_tokens: PositiveInt | None = Field(alias="pass_tokens", default=None)
    """Tokens per forward pass. A larger batch accumulates gradients over micro-batches."""
    max_length: int = Field(default=200, ge=1, le=4096)
    """Pairs with more tokens than this on a side are skipped."""


class TrainOptions(OptimizationConfig):
    """The planner derives every unset option from the corpus and the time budget."""

    preset: str | None = None
    shape: dict[str, Any] = Field(default_factory=dict)
    """Overrides of the preset's architecture, such as `decoder_layers`."""
    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    batch_tokens: PositiveInt | None = None
    """Target tokens in a batch."""
    dropout: float | None = Field(default=None, ge=0, lt=1)
    r_drop: float | None = Field(default=None, ge=0, le=100)
    """The weight of R-Drop's consistency loss. Any but 0 takes two passes for each step."""
    sampled_outputs: int | None = Field(default=None, ge=0)
    """Estimate the softmax from each batch's labels and this many other tokens. 0 uses all."""
    scale_down: bool = False
    """If the budget is too short, shrink the network and use the default optimization."""
    # Excluded from cache keys, since it does not affect the model.
    tensorboard: str | None = Field(default=None, exclude=True)
    """The TensorBoard log directory. Each model gets a subdirectory."""

    def get_tensorboard_directory(self, name: str) -> Path | None:
        """Return the log directory of the model `name`, or None if TensorBoard is disabled."""
        if self.tensorboard is None:
            return None
        import_extra("tensorboard", "tensorboard")
        return Path(self.tensorboard).expanduser().resolve() / name

    def with_short_run_defaults(self) -> "TrainOptions":
        """Reset the size and optimizer options, since SGD and Adam learn little in a short run."""
        return TrainOptions(
            **self.model_dump(include={"max_length", "label_smoothing", "micro_batch_tokens"})
        )

    @model_validator(mode="after")
    def _check_duration(self) -> Self:
        if self.steps and self.epochs:
            raise ValueError(
                f"set steps or epochs, not both (steps={self.steps}, epochs={self.epochs})"
            )
        return self


class TrainingPlan(OptimizationConfig):
    """Fully resolved options. None is a duration, so a run is reproducible on equal hardware."""

    architecture: ArchitectureConfig = Field(alias="shape")
    steps: PositiveInt
    batch_tokens: PositiveInt
    # Batches of mixed lengths train better, but cost more if attention pads to the longest.
    bucket_by_length: bool = Field(alias="like_lengths", default=False)
    dropout: float
    r_drop: float = 0
    sampled_outputs: int = 0
    threads: PositiveInt = 1
    precision: Precision = "float32"

    @property
    def pass_count(self) -> int:
        """The forward and backward passes over each batch."""
        return 2 if self.r_drop else 1
