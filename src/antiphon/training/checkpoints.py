"""The mutable state of a training run, and the single file that stores it atomically."""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from antiphon.errors import AntiphonError
from antiphon.files import atomic_write
from antiphon.files.versioning import check_format_version
from antiphon.models.base import Network
from antiphon.models.serialization import save_tensors
from antiphon.training.batching import DataPosition
from antiphon.training.migrations import migrate_checkpoint_tensors
from antiphon.training.optimizers import OptimizerGroup

FORMAT = 3
# The key in a checkpoint's metadata for each field of `TrainingProgress`.
_PROGRESS_KEYS = {
    "step": "step",
    "data_position": "position",
    "token_count": "tokens",
    "recent_loss": "recent_loss",
    "recent_token_count": "recent_tokens",
    "curve": "curve",
}


@dataclass
class TrainingProgress:
    step: int = 0
    data_position: DataPosition = (0, 0)  # of the next batch
    token_count: int = 0
    # The summed loss and the target tokens since the last validation.
    recent_loss: float = 0.0
    recent_token_count: int = 0
    # The learning curve. For each validation: step, tokens, and train and dev loss per token.
    curve: list[dict[str, Any]] = field(default_factory=list)

    @property
    def dev_losses(self) -> list[float]:
        return [point["dev"] for point in self.curve]

    @property
    def recent_loss_per_token(self) -> float:
        return self.recent_loss / self.recent_token_count

    def record_step(self, token_count: int, loss: float) -> None:
        """Count an update on `token_count` target tokens, whose summed loss was `loss`."""
        self.step += 1
        self.token_count += token_count
        self.recent_token_count += token_count
        self.recent_loss += loss

    def record_validation(self, dev_loss: float) -> None:
        """Append `dev_loss`, per token, to the learning curve and reset the recent loss."""
        losses = {"train": self.recent_loss_per_token, "dev": dev_loss}
        self.curve.append({"step": self.step, "tokens": self.token_count, **losses})
        self.recent_loss, self.recent_token_count = 0.0, 0

    def to_json(self) -> str:
        return json.dumps({key: getattr(self, name) for name, key in _PROGRESS_KEYS.items()})

    @classmethod
    def from_json(cls, text: str) -> Self:
        values = json.loads(text)
        return cls(**{name: values[key] for name, key in _PROGRESS_KEYS.items()})


@dataclass
class TrainingState:
    """Everything that training changes, and so everything that a checkpoint holds."""

    network: Network
    optimizers: OptimizerGroup
    progress: TrainingProgress = field(default_factory=TrainingProgress)
    # The weights with the lowest dev loss. Only the plateau schedule keeps them.
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def save_checkpoint(self, path: Path) -> None:
        """Write a checkpoint that loads with any world size. Every rank must call this."""
        optimizer_state = self.optimizers.gather_state()
        if optimizer_state is None:  # only rank 0 writes
            return
        sections = {
            "network": self.network.get_tensors(),
            "optimisers": optimizer_state,
            "best": self.best_weights,
        }
        tensors = {
            f"{section}:{key}": tensor
            for section in sections
            for key, tensor in sections[section].items()
        }
        progress = self.progress.to_json()
        checksum = _compute_checksum(tensors, progress)
        with atomic_write(path) as temporary_path:
            save_tensors(
                tensors, temporary_path, format=str(FORMAT), progress=progress, crc32=checksum
            )

    def load_checkpoint(self, path: Path) -> None:
        """Replace this state with the checkpoint at `path`, after verifying its checksum."""
        corrupt_error = AntiphonError(f"{path} is corrupt; delete it to train from step 0.")
        try:
            with safe_open(path, "pt", backend="pread") as file:
                metadata = file.metadata()
                format_version = check_format_version(path, int(metadata["format"]), FORMAT)
                tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        except SafetensorError as error:
            raise corrupt_error from error
        progress = metadata["progress"]
        if "crc32" in metadata and metadata["crc32"] != _compute_checksum(tensors, progress):
            raise corrupt_error
        sections: dict[str, dict[str, Tensor]] = {"network": {}, "optimisers": {}, "best": {}}
        for name, tensor in migrate_checkpoint_tensors(tensors, format_version).items():
            section, key = name.split(":")
            sections[section][key] = tensor
        self.network.load_tensors(sections["network"])
        self.optimizers.load_state(sections["optimisers"])
        self.progress = TrainingProgress.from_json(progress)
        self.best_weights = sections["best"]


def _compute_checksum(tensors: dict[str, Tensor], progress: str) -> str:
    checksum = zlib.crc32(progress.encode())
    for name in sorted(tensors):
        values = tensors[name].detach().cpu().flatten().view(torch.uint8).numpy()
        checksum = zlib.crc32(values.data, zlib.crc32(name.encode(), checksum))
    return str(checksum)
