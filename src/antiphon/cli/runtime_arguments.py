"""Arguments of the commands that run networks."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from antiphon.errors import AntiphonError
from antiphon.runtime.config import Runtime

RuntimeArguments = Annotated[Runtime | None, Parameter(name="*", group="Runtime")]
ModelDirectories = Annotated[
    list[Path], Parameter(help="A system directory, or model directories that form an ensemble.")
]
Features = Annotated[
    list[str] | None,
    Parameter(help="NAME=MODEL[,MODEL...]: a model whose score is a feature. Repeatable."),
]
Input = Annotated[
    str, Parameter(help="The text to translate; - is standard input.", allow_leading_hyphen=True)
]
Train = Annotated[
    list[str],
    Parameter(help="A corpus prefix, SOURCE,TARGET paths, or one bilingual file. Repeatable."),
]
Dev = Annotated[
    str | None,
    Parameter(help="The validation and tuning corpus. By default it is held out from --train."),
]
Budget = Annotated[
    str | None,
    Parameter(
        help="The total wall time, such as 90s, 8m or 2h. Without it, there is no time limit."
    ),
]
RecipeOverrides = Annotated[
    list[str] | None,
    Parameter(name="--set", help="KEY=VALUE: override a recipe setting. Repeatable."),
]


def parse_model_paths(models: str) -> list[Path]:
    """Parse a comma-separated list of model directories."""
    return [Path(model).expanduser() for model in models.split(",")]


def parse_feature_ensembles(features: list[str] | None) -> dict[str, list[Path]]:
    """Map each NAME in the --feature values `features` to its model directories."""
    ensembles: dict[str, list[Path]] = {}
    for feature in features or []:
        name, _, models = feature.partition("=")
        if not models or name in ensembles:
            raise AntiphonError(
                f"--feature {feature}: expected NAME=MODEL[,MODEL...] with a unique NAME."
            )
        ensembles[name] = parse_model_paths(models)
    return ensembles
