"""Reading recipes from TOML files and `--set` overrides."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from antiphon.errors import AntiphonError
from antiphon.files import PathLike, read_all_lines
from antiphon.recipes.config import Recipe

BUNDLED_RECIPE_DIRECTORY = Path(__file__).parent / "bundled"
# tomllib's time and memory are quadratic in the length of a dotted key.
MAX_CHARACTERS, MAX_DOTS = 100_000, 100


def read_recipe(
    recipe: PathLike = "default", settings: Sequence[str] = (), flags: dict[str, Any] | None = None
) -> Recipe:
    """Read a bundled recipe or a file, and apply `settings` such as `models.left_to_right=4`.

    `flags` are a command's own options, by recipe section. Those that are None are ignored.
    """
    values = _read_values(recipe)
    for section, options in (flags or {}).items():
        provided = {key: value for key, value in options.items() if value is not None}
        _merge_values(values, {section: provided})
    for setting in settings:
        _apply_overrides(values, parse_setting(setting))
    return Recipe.parse(values, "Options" if recipe == "default" else recipe)


def apply_reranking_recipe(recipe: Recipe, other_name: str) -> Recipe:
    """Return `recipe` with the search and reranking settings of the recipe `other_name`."""
    other = read_recipe(other_name)
    if not set(other.generators) & set(recipe.models.by_ensemble):
        raise AntiphonError(
            f"experiments.recipes: {other_name} needs a model for "
            f"{' or '.join(other.generators)}; add one under `models`."
        )
    return recipe.with_updates(search=other.search, reranking=other.reranking)


def parse_setting(setting: str) -> dict[str, Any]:
    """Parse `a.b=VALUE` into nested dictionaries. A value that is not TOML is a string."""
    key, separator, text = (part.strip() for part in setting.partition("="))
    if not separator or not key or key.count(".") > MAX_DOTS:
        raise AntiphonError(f"--set {setting}: expected KEY=VALUE, as in models.left_to_right=4.")
    try:
        value = _parse_toml(f"value = {text}")["value"]
    except ValueError:
        value = text  # The shell removes the quotes of a string.
    for name in reversed(key.split(".")):
        value = {name: value}
    return value


def _read_values(recipe: PathLike) -> dict[str, Any]:
    bundled = sorted(path.stem for path in BUNDLED_RECIPE_DIRECTORY.glob("*.toml"))
    path = BUNDLED_RECIPE_DIRECTORY / f"{recipe}.toml" if recipe in bundled else Path(recipe)
    if not path.exists():
        raise AntiphonError(f"There is no recipe {recipe}; specify a file or {', '.join(bundled)}.")
    try:
        values = _parse_toml("\n".join(read_all_lines(path, max_characters=MAX_CHARACTERS)))
    except ValueError as error:
        raise AntiphonError(f"{recipe} is not TOML: {error}.") from error
    # A user's file overrides a bundled recipe.
    base = values.pop("base", None if recipe in bundled else "default")
    if base is None:
        return values
    if base not in bundled:
        raise AntiphonError(f"{recipe}: base = {base!r}; choose from {', '.join(bundled)}.")
    return _apply_overrides(_read_values(base), values)


def _parse_toml(text: str) -> dict[str, Any]:
    """Raise `ValueError` for any invalid input, as tomllib and `int` do."""
    for line_number, line in enumerate(text.split("\n"), 1):
        if line[: max(line.rfind("="), line.rfind("]"), 0)].count(".") > MAX_DOTS:
            raise ValueError(f"line {line_number} has over {MAX_DOTS} dots; split it")
        if re.search(r"\b0[xob]\w{100}", line):
            raise ValueError(f"line {line_number} has a number of over 100 digits")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("its brackets are nested too deeply") from None


def _apply_overrides(values: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Merge a user's `overrides` into `values`. The planner never changes a user's model counts."""
    models = overrides.get("models")
    if isinstance(models, dict) and models.keys() - {"seed", "auto", "warm_start"}:
        models.setdefault("auto", False)
    return _merge_values(values, overrides)


def _merge_values(values: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    for key, override in overrides.items():
        if isinstance(override, dict) and isinstance(values.setdefault(key, {}), dict):
            _merge_values(values[key], override)
        elif override == "unset":  # TOML has no null.
            values.pop(key, None)
        else:
            values[key] = override
    return values
