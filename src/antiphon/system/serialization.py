"""Load a system from a system directory or from model directories."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from antiphon.errors import AntiphonError
from antiphon.files import PathLike
from antiphon.files.versioning import read_versioned_json
from antiphon.generators.registry import read_generator_type
from antiphon.models.serialization import read_model_config
from antiphon.runtime.config import Precision, Runtime
from antiphon.search.options import SearchOptions
from antiphon.system.config import SYSTEM_CONFIG_FILE, SYSTEM_FORMAT, SystemConfig
from antiphon.system.migration import migrate_system_config
from antiphon.system.model_loading import check_can_generate
from antiphon.system.system import System
from antiphon.text.identifiers import compile_protected_patterns
from antiphon.type_checks import check_argument_types


@check_argument_types
def load(
    paths: PathLike | Iterable[PathLike],
    *,
    device: str = "auto",
    threads: int | None = None,
    precision: Precision | None = None,
    swap: bool | None = None,
    protect: Iterable[str] = (),
) -> System:
    """Load a system directory, a model directory, or several model directories as an ensemble.

    `device` is `auto`, `cpu`, `cuda` or `cuda:N`. `threads` is the number of CPU threads, and
    `precision` the number format; both default to what suits the device. With `swap`, one ensemble
    is in memory at a time. By default that happens only if they do not all fit. Matches of the
    regular expressions in `protect` are copied like placeholders.
    """
    protected_patterns = compile_protected_patterns(protect)
    runtime = Runtime.parse({"device": device, "threads": threads, "precision": precision})
    directories = list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))
    if not directories:
        raise AntiphonError("`paths` is empty. Pass a system directory or model directories.")
    config, root = _read_system_config(directories)
    system = config.load_system(runtime, root, offload=swap)
    return replace(system, protected_patterns=protected_patterns)


def get_generator_name(model_directory: Path) -> str:
    """Return the default name of a generator that consists of this model."""
    check_can_generate(model_directory)
    if generator_type := read_generator_type(model_directory):
        return generator_type.default_name
    return "R2L" if read_model_config(model_directory).right_to_left else "L2R"


def resolve_system_directory(path: Path) -> Path:
    """Return the system directory inside `path` if `build` wrote `path`, and otherwise `path`."""
    return path / "system" if (path / "system" / SYSTEM_CONFIG_FILE).is_file() else path


def get_generator_hidden_size(directory: Path) -> float:
    """Return the largest hidden size among the generators of a system or model directory.

    The size of a language model or endpoint counts as infinite.
    """
    config, root = _read_system_config([directory])
    models = [root / model for name in config.generators for model in config.ensembles[name]]
    if any(map(read_generator_type, models)):
        return math.inf
    return max(read_model_config(model).architecture.hidden_size for model in models)


def _read_system_config(directories: list[Path]) -> tuple[SystemConfig, Path]:
    """Return the config, and the directory that its paths are relative to."""
    path = resolve_system_directory(directories[0]) / SYSTEM_CONFIG_FILE
    if len(directories) == 1 and path.is_file():
        _, stored_values = read_versioned_json(path, SYSTEM_FORMAT)
        values = migrate_system_config(stored_values)
        return SystemConfig.parse(values, path), path.parent
    name = get_generator_name(directories[0])
    if read_generator_type(directories[0]):
        search = SearchOptions(beam_size=1)
    else:
        search = SearchOptions.parse(read_model_config(directories[0]).search, directories[0])
    return SystemConfig(ensembles={name: directories}, generators=[name], search=search), Path()
