"""Serialization of statistical models: arrays in safetensors, and settings in JSON."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from antiphon.errors import AntiphonError
from antiphon.files import OutputTransaction, PathLike, atomic_write, read_json, write_json
from antiphon.files.versioning import check_format_version

FORMAT_VERSION = 1
_VERSION_KEY = "version"


def save_arrays(
    directory: PathLike, kind: str, settings: Mapping[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    """Write KIND.json and KIND.safetensors into `directory`, keeping its other files."""
    arrays_path, settings_path = (Path(directory, kind + end) for end in (".safetensors", ".json"))
    with (
        OutputTransaction() as transaction,
        atomic_write(arrays_path, transaction=transaction) as temporary_path,
    ):
        temporary_path.write_bytes(save(arrays))
        write_json(settings_path, {_VERSION_KEY: FORMAT_VERSION, **settings}, transaction)


def load_arrays(directory: PathLike, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the settings and arrays that `save_arrays` wrote for `kind`."""
    settings_path = Path(directory, f"{kind}.json")
    settings = read_json(settings_path)
    version = settings.pop(_VERSION_KEY, None) if isinstance(settings, dict) else None
    check_format_version(settings_path, version, FORMAT_VERSION)
    path = Path(directory, f"{kind}.safetensors")
    try:
        return settings, load_file(path)
    except (OSError, SafetensorError) as error:
        raise AntiphonError(f"Cannot read {path} ({error}); copy the model again.") from error


def create_mismatch_error(directory: PathLike) -> AntiphonError:
    """Create the error for inconsistent arrays, which kernels would index without bounds checks."""
    return AntiphonError(
        f"The files in {directory} belong to different models; copy the model again."
    )
