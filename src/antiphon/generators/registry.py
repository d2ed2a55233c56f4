"""The registry of generator types. A generator's module is imported only when a system uses it."""

import pkgutil
from pathlib import Path
from typing import Any, NamedTuple

from antiphon.errors import AntiphonError
from antiphon.files import write_json
from antiphon.files.versioning import read_versioned_json
from antiphon.options import Options
from antiphon.runtime.config import Runtime
from antiphon.search.generator import Generator

GENERATOR_FORMAT = 1
# Marks a directory as a generator. It has `format`, `type` and the settings of that type.
GENERATOR_CONFIG_FILE = "generator.json"


class GeneratorType(NamedTuple):
    class_path: str
    """The class, as `module:Class`. It has `Class.load(directory, runtime)`."""
    default_name: str
    """The generator's name in a system, and so the base name of its features."""
    is_scorer: bool = False
    """Whether the class is also a `LikelihoodScorer`."""


GENERATOR_TYPES = {
    "causal_lm": GeneratorType("antiphon.generators.causal_lm:CausalLMGenerator", "LLM", True),
    "endpoint": GeneratorType("antiphon.generators.endpoint:EndpointGenerator", "API"),
}


def read_generator_type(directory: Path) -> GeneratorType | None:
    """Return the type that `directory`'s `generator.json` names, or None without such a file."""
    if not (path := directory / GENERATOR_CONFIG_FILE).is_file():
        return None
    type_name = read_versioned_json(path, GENERATOR_FORMAT)[1].get("type")
    if not isinstance(type_name, str) or type_name not in GENERATOR_TYPES:
        raise AntiphonError(
            f"{path} has the unknown generator type {type_name!r}. Available: "
            f"{', '.join(GENERATOR_TYPES)}. If a newer release wrote it, upgrade Antiphon."
        )
    return GENERATOR_TYPES[type_name]


def load_generator(generator_type: GeneratorType, directory: Path, runtime: Runtime) -> Generator:
    """Load `directory`, for which `read_generator_type` returned `generator_type`."""
    generator: Generator = pkgutil.resolve_name(generator_type.class_path).load(directory, runtime)
    return generator


def read_generator_config[Config: Options](directory: Path, config_class: type[Config]) -> Config:
    """Parse the settings in `directory`'s `generator.json` as `config_class`."""
    path = directory / GENERATOR_CONFIG_FILE
    values = read_versioned_json(path, GENERATOR_FORMAT)[1]
    return config_class.parse({key: values[key] for key in values if key != "type"}, path)


def write_generator_config(directory: Path, type_name: str, config: Options) -> None:
    """Write `generator.json` in `directory`. `type_name` is a key of `GENERATOR_TYPES`."""
    header: dict[str, Any] = {"format": GENERATOR_FORMAT, "type": type_name}
    write_json(directory / GENERATOR_CONFIG_FILE, header | config.model_dump(mode="json"))
