"""Format versions of stored models, systems and checkpoints."""

from pathlib import Path
from typing import Any

from antiphon.errors import AntiphonError
from antiphon.files.reading import read_json


def read_versioned_json(path: Path, max_version: int) -> tuple[int, dict[str, Any]]:
    """Read the JSON object in `path`. Return its checked `format` value and its other fields."""
    fields = read_json(path)
    version = fields.pop("format", None) if isinstance(fields, dict) else None
    return check_format_version(path, version, max_version), fields


def check_format_version(path: Path, version: object, max_version: int) -> int:
    """Return `version`, which was read from `path`, if it is an integer up to `max_version`."""
    if not isinstance(version, int):
        raise AntiphonError(f"{path} has no format version, so it was not written by Antiphon.")
    if version > max_version:
        raise AntiphonError(
            f"{path} is in format {version}, but this release reads up to format {max_version}; "
            "upgrade Antiphon."
        )
    return version
