"""Reading of a Hugging Face checkpoint, from the hub or a directory, without running its code."""

import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from antiphon.errors import AntiphonError
from antiphon.files import read_json
from antiphon.pretrained.hub import download_files
from antiphon.pretrained.legacy_pickle import (
    UnsafePickleError,
    is_legacy_pickle,
    read_legacy_pickle,
)

COMET_CONFIG_FILE = "hparams.yaml"
_METADATA_PATTERNS = ["*.json", "*.model", "*.spm", COMET_CONFIG_FILE]
_WEIGHT_FILES = ["model.safetensors", "pytorch_model.bin"]  # in order of preference
_LFS_POINTER_PREFIX = b"version https://git-lfs"


@dataclass(frozen=True)
class Checkpoint:
    name: str
    directory: Path
    config: dict[str, Any]

    @classmethod
    def from_name(cls, name: str) -> Self:
        """Open the directory or hub repository `name`.

        The weights are not downloaded yet, so that an unsupported model is rejected quickly.
        """
        directory = Path(name) if Path(name).is_dir() else download_files(name, _METADATA_PATTERNS)
        if not (directory / "config.json").is_file():
            if (directory / COMET_CONFIG_FILE).is_file():
                return cls(name, directory, {})
            is_adapter = (directory / "adapter_config.json").is_file()
            fix = (
                "It is a PEFT adapter; merge it into its base model with `merge_and_unload`"
                if is_adapter
                else "Pass a directory that transformers wrote with `save_pretrained`"
            )
            raise AntiphonError(f"{name} has no config.json. {fix}.")
        return cls(name, directory, _read_json_object(directory / "config.json"))

    def require_file(self, name: str) -> Path:
        """Return the path of the file `name`. Raise if it is missing or a Git LFS pointer."""
        if not (path := self.directory / name).is_file():
            raise AntiphonError(f"{self.name} has no {name}, which the import requires.")
        _reject_lfs_pointer(path)
        return path

    def read_optional_json(self, name: str) -> dict[str, Any]:
        return self.read_json(name) if (self.directory / name).is_file() else {}

    def read_json(self, name: str) -> dict[str, Any]:
        return _read_json_object(self.require_file(name))

    @property
    def generation_config(self) -> dict[str, Any]:
        """The generation settings that are not null. Older checkpoints have them in `config`."""
        sources = self.config, self.read_optional_json("generation_config.json")
        return {
            key: value for source in sources for key, value in source.items() if value is not None
        }

    def load_weights(self) -> dict[str, Tensor]:
        """Load all weight shards as float32, downloading them if necessary."""
        if "quantization_config" in self.config:
            raise AntiphonError(
                f"{self.name} cannot be imported: its config.json has quantization_config. "
                "Import the unquantized checkpoint; Antiphon quantizes it when it is loaded."
            )
        shards = map(read_tensors, self.find_weight_files())
        return {key: tensor.float() for shard in shards for key, tensor in shard.items()}

    def find_weight_files(self) -> list[Path]:
        """Return the files that transformers would read: one file, or the shards in its index."""
        for name in _WEIGHT_FILES:
            if (path := self.fetch_files([name]) / name).is_file():
                return [path]
            if index := self.read_optional_json(f"{name}.index.json"):
                shard_names = sorted({Path(shard).name for shard in index["weight_map"].values()})
                self.fetch_files(shard_names)
                return [self.require_file(shard_name) for shard_name in shard_names]
        raise AntiphonError(f"{self.name} has neither model.safetensors nor pytorch_model.bin.")

    def fetch_files(self, names: list[str]) -> Path:
        return self.directory if Path(self.name).is_dir() else download_files(self.name, names)


def _read_json_object(path: Path) -> dict[str, Any]:
    if not isinstance(value := read_json(path), dict):
        raise AntiphonError(f"{path} must contain a JSON object, not {type(value).__name__}.")
    return value


def _reject_lfs_pointer(path: Path) -> None:
    """Raise if `path` is the pointer file that a clone without Git LFS has for a large file."""
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER_PREFIX)) == _LFS_POINTER_PREFIX:
            raise AntiphonError(
                f"{path} is a Git LFS pointer; run `git lfs pull` in its directory."
            )


def read_tensors(path: Path) -> dict[str, Tensor]:
    tensors = read_weight_file(path)
    if not isinstance(tensors, dict) or not all(map(torch.is_tensor, tensors.values())):
        raise AntiphonError(f"{path} is not a state dict of named tensors.")
    return tensors


def read_weight_file(path: Path) -> Any:
    """Read a safetensors file, or a pickle that has only tensors and built-in types."""
    _reject_lfs_pointer(path)
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        return read_legacy_pickle(path) if is_legacy_pickle(path) else _read_zip_pickle(path)
    except UnsafePickleError as error:
        raise AntiphonError(
            f"{path} contains objects other than tensors, and unpickling it could run code. "
            "Ask its publisher for a model.safetensors."
        ) from error
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise AntiphonError(f"{path} is corrupt or truncated; download it again.") from error


def _read_zip_pickle(path: Path) -> Any:
    if not zipfile.is_zipfile(path):
        raise pickle.UnpicklingError("not a ZIP archive")
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise UnsafePickleError from error
