"""Load directories of any kind: ensembles, and the types in the generator and scorer registries."""

from collections.abc import Mapping
from pathlib import Path

from antiphon.errors import AntiphonError
from antiphon.generators.registry import load_generator, read_generator_type
from antiphon.runtime.config import Runtime
from antiphon.scorers.base import Scorer
from antiphon.scorers.registry import load_scorer, read_scorer_type
from antiphon.search.generator import Generator
from antiphon.system.offloading import Directories, load_ensembles


def load_generators(
    directories: Mapping[str, Directories], runtime: Runtime, offload: bool | None = None
) -> dict[str, Generator]:
    """Load each named list of directories. `offload` applies to ensembles only."""
    generators: dict[str, Generator] = {}
    for paths in directories.values():
        _check_ensemble_members(paths)
    for name, paths in directories.items():
        if paths and (generator_type := read_generator_type(paths[0])):
            generators[name] = load_generator(generator_type, paths[0], runtime)
    remaining = {name: paths for name, paths in directories.items() if name not in generators}
    generators.update(load_ensembles(remaining, runtime, offload))
    return {name: generators[name] for name in directories}


def load_scorers(directories: Mapping[str, Directories], runtime: Runtime) -> dict[str, Scorer]:
    """Load each named list of directories as the source of a feature."""
    models: dict[str, Generator | Scorer] = {
        name: load_scorer(type_name, directories[name][0], runtime)
        for name, type_name in find_scorer_types(directories).items()
    }
    remaining = {name: paths for name, paths in directories.items() if name not in models}
    models.update(load_generators(remaining, runtime))
    return {name: model for name in directories if isinstance(model := models[name], Scorer)}


def find_scorer_types(features: Mapping[str, Directories]) -> dict[str, str]:
    """Return the type of each feature that is a registered scorer. Raise if one cannot score."""
    for name, paths in features.items():
        _check_ensemble_members(paths)
        if not can_score(paths[0]):
            raise AntiphonError(
                f"--feature {name}: {paths[0]} returns only text, so it cannot score "
                "translations. Pass it to `combine --generator`."
            )
    types = {name: read_scorer_type(paths[0]) for name, paths in features.items()}
    return {name: type_name for name, type_name in types.items() if type_name}


def can_score(directory: Path) -> bool:
    """Return whether the model in `directory` can be a feature."""
    generator_type = read_generator_type(directory)
    return generator_type is None or generator_type.is_scorer


def check_can_generate(directory: Path) -> None:
    """Raise if `directory` is a registered scorer and nothing else."""
    if (type_name := read_scorer_type(directory)) and not read_generator_type(directory):
        raise AntiphonError(
            f"{directory} is a scorer of type {type_name}, which cannot translate. "
            f"Pass it to `combine` or `rescore` as --feature NAME={directory}."
        )


def _check_ensemble_members(paths: Directories) -> None:
    for path in paths if len(paths) > 1 else ():
        if read_generator_type(path) or read_scorer_type(path):
            raise AntiphonError(
                f"{path} cannot be part of an ensemble, which averages token probabilities. "
                "Give it a --generator or --feature of its own in `antiphon combine`."
            )
