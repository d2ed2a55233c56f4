"""Convert `system.json` from earlier formats."""

from typing import Any

# Formats 1 and 2 have a top-level key for each scorer's model directory.
SCORER_TYPES_BY_LEGACY_KEY = {"ngrams": "ngram", "aligner": "lexical", "phrases": "coverage"}


def migrate_system_config(values: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a `system.json` of any format as fields of `SystemConfig`."""
    scorers = {
        type_name: {"type": type_name, "directory": values[key]}
        for key, type_name in SCORER_TYPES_BY_LEGACY_KEY.items()
        if values.get(key) is not None
    }
    others = {key: value for key, value in values.items() if key not in SCORER_TYPES_BY_LEGACY_KEY}
    return {"scorers": scorers, **others}
