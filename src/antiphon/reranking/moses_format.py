"""The Moses `name= value` syntax, for n-best features and weights files."""

import math
from collections.abc import Mapping
from functools import lru_cache

from antiphon.errors import AntiphonError
from antiphon.files import PathLike, get_display_name, read_all_lines, write_lines
from antiphon.reranking.candidates import Weights

# Marian's and kbmira's names for unnamed features: F0, F1, ...
POSITIONAL_NAME_FORMAT = "F{}"
MAX_WEIGHTS_CHARACTERS = 20_000_000


def parse_features(text: str) -> dict[str, float]:
    """Parse `LM= -1 TM= -2 -3`, `lm: -1` or `F0=-1`. TM's values are named TM.0 and TM.1."""
    tokens = text.replace("=", "= ").split()
    layout = tuple([token if token[-1] in "=:" else None for token in tokens])
    return {
        name: parse_number(tokens[token_index]) for name, token_index in _resolve_layout(layout)
    }


@lru_cache(maxsize=64)
def _resolve_layout(layout: tuple[str | None, ...]) -> list[tuple[str, int]]:
    """Return each value's name and token index. Cached, since most files have one layout."""
    groups: dict[str, list[int]] = {}
    group = None
    for token_index, label in enumerate(layout):
        if label is not None:
            if len(label) == 1 or "|||" in label:
                raise AntiphonError(f"{label[:40]!r} is not a feature's name, such as LM=")
            group = groups.setdefault(label[:-1], [])
        elif group is not None:
            group.append(token_index)
        else:
            groups[POSITIONAL_NAME_FORMAT.format(token_index)] = [token_index]
    named_indices = []
    for label, group in groups.items():
        if not group:
            raise AntiphonError(f"the feature {label!r} has no value")
        for position, token_index in enumerate(group):
            named_indices.append((f"{label}.{position}" if len(group) > 1 else label, token_index))
    return named_indices


def parse_number(token: str) -> float:
    try:
        if math.isfinite(value := float(token)):
            return value
    except ValueError:
        pass
    raise AntiphonError(f"{token.strip()[:40]!r} is not a finite number")


def format_features(features: Mapping[str, float]) -> list[str]:
    """Return one `label= values` string per label. `parse_features` is the exact inverse."""
    groups: dict[str, list[str]] = {}
    for name, value in features.items():
        if name.split() != [name] or "|||" in name or "=" in name:
            raise AntiphonError(f"The feature name {name!r} must be one word without ||| or =.")
        label, _, position = name.rpartition(".")
        is_next_position = position == str(len(groups.get(label, ())))
        second_name = f"{label}.1"
        is_grouped = (
            is_next_position
            and second_name in features
            and second_name not in groups
            and label not in features
        )
        groups.setdefault(label if is_grouped else name, []).append(_format_number(value))
    return [f"{label}= {' '.join(values)}" for label, values in groups.items()]


def _format_number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def write_weights(path: PathLike, weights: Weights) -> None:
    """Write one `name= value` line per feature."""
    write_lines(path, format_features(weights))


def read_weights(path: PathLike, encoding: str = "utf-8") -> dict[str, float]:
    """Read a weights file, the `[weight]` section of a moses.ini, or kbmira's input or output."""
    entries, in_weight_section = [], True
    for line_number, line in enumerate(read_all_lines(path, encoding, MAX_WEIGHTS_CHARACTERS), 1):
        line = line.strip()
        if line.startswith("[") and line.endswith("]"):
            in_weight_section = line == "[weight]"
        elif in_weight_section and line and not line.startswith("#"):
            entries.append(_normalize_weight_line(line))
            try:
                parse_features(entries[-1])
            except AntiphonError as error:
                raise AntiphonError(
                    f"{get_display_name(path)}, line {line_number}: {error}. Write each weight as "
                    "`name= 0.5`."
                ) from error
    if not entries:
        raise AntiphonError(
            f"{get_display_name(path)} contains no weights. Write each as `name= 0.5`."
        )
    # Parse all entries together, since a multi-valued feature may repeat its name on each line.
    return parse_features(" ".join(entries))


def _normalize_weight_line(line: str) -> str:
    """Convert `name 0.5` and `name = 0.5` to `name= 0.5`."""
    name, *values = line.split()
    if name[0] in "+-.0123456789" or name.endswith(":") or "=" in name:
        return line
    return f"{name}= {' '.join(values).removeprefix('=')}"
