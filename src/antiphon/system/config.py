"""`SystemConfig`: a system described by the directories of its models."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from antiphon.files import PathLike, copy_directory, create_output_directory, write_json
from antiphon.options import Options
from antiphon.runtime.config import Runtime
from antiphon.scorers.base import Scorer
from antiphon.scorers.feature_names import check_base_name, list_feature_names
from antiphon.scorers.registry import load_scorer
from antiphon.search.options import SearchOptions
from antiphon.system.model_loading import load_generators
from antiphon.system.pruning import Pruning
from antiphon.system.system import System

SYSTEM_FORMAT = 3
SYSTEM_CONFIG_FILE = "system.json"


class ScorerConfig(Options):
    type: str
    """A key of `scorers.registry.SCORER_TYPES`."""
    directory: Path
    """The scorer's model."""


class SystemConfig(Options):
    """The contents of `system.json`, in which paths are relative to the system's directory."""

    ensembles: dict[str, list[Path]]
    """Each is a list of model directories, or one directory of a type in `generators.registry`."""
    generators: list[str] = Field(min_length=1)
    """Names of ensembles."""
    scorers: dict[str, ScorerConfig] = Field(default_factory=dict)
    """The other scorers that have a model, by feature name."""
    search: SearchOptions = SearchOptions()
    weights: dict[str, float] | None = None
    pruning: Pruning | None = Field(default=None, exclude_if=lambda value: value is None)

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        if duplicates := sorted(self.ensembles.keys() & self.scorers.keys()):
            raise ValueError(f"both `ensembles` and `scorers` define {', '.join(duplicates)}")
        # Whether a scorer has `NAME-mean` is known only once it is loaded, so `System` checks that.
        features = list_feature_names([*self.ensembles, *self.scorers], self.generators, ())
        undefined = [name for name in self.generators if name not in self.ensembles]
        undefined += [name for name in self.weights or () if name not in features]
        if undefined:
            raise ValueError(
                f"`generators` or `weights` refers to undefined names: {', '.join(undefined)}. "
                f"Available: {', '.join(features)}"
            )
        return self

    def load_system(
        self, runtime: Runtime, root: Path = Path(), *, offload: bool | None = None
    ) -> System:
        """Load every model, with paths relative to `root`. `offload` is as in `load_ensembles`."""
        directories = {
            name: [root / path for path in paths] for name, paths in self.ensembles.items()
        }
        scorers = {
            name: load_scorer(scorer.type, root / scorer.directory, runtime)
            for name, scorer in self.scorers.items()
        }
        models = load_generators(directories, runtime, offload)
        generators = {name: models[name] for name in self.generators}
        model_scorers = {name: model for name, model in models.items() if isinstance(model, Scorer)}
        return System(
            generators, model_scorers | scorers, self.weights, self.search, pruning=self.pruning
        )

    def save(self, path: PathLike) -> None:
        """Write a new directory at `path`, with `system.json` and a copy of every model."""
        for name in (*self.ensembles, *self.scorers):
            check_base_name(name)
        with create_output_directory(path) as output_directory:

            def copy_model(directory: Path, name: str) -> Path:
                copy_directory(directory, output_directory / name)
                return Path(name)

            ensembles = {
                name: [
                    copy_model(model, f"{name}-{index}") for index, model in enumerate(models, 1)
                ]
                for name, models in self.ensembles.items()
            }
            scorers = {
                name: scorer.with_updates(directory=copy_model(scorer.directory, name))
                for name, scorer in self.scorers.items()
            }
            stored = self.with_updates(ensembles=ensembles, scorers=scorers).model_dump(mode="json")
            write_json(output_directory / SYSTEM_CONFIG_FILE, {"format": SYSTEM_FORMAT, **stored})
