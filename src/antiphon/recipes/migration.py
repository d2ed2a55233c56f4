"""The cache keys of release 0.1.0, so that its stages and checkpoints are reused where they are.

That release hashed the names of a stage's function and arguments, and options with their default
values. Nothing is renamed or rewritten: the scheduler tries this key as well as the current one.
"""

from typing import Any

from antiphon.system.migration import SCORER_TYPES_BY_LEGACY_KEY
from antiphon.workflow.stage import OutputIdentifier, Stage, hash_json

# By `cache_id`: the function's name, then its arguments' names in the order of `Stage.arguments`.
# Further arguments are ignored, so a released build keeps the results that it has.
_LEGACY_NAMES = {
    "import": "gather train held_out size encoding uncleaned languages",
    "clean": "clean_corpus corpus held_out options languages",
    "measure": "measure corpora languages",
    "size": "choose_size corpus options vocabulary init teacher",
    "train-tokenizers": "learn_codecs corpora size options languages",
    "copy-tokenizers": "borrow_codecs model languages",
    "encode": "encode corpus codecs max_length languages",
    "statistics": "count splits codecs languages",
    "probe": "probe size options corpora codecs languages",
    "plan": "make_plan size options corpora timing dev",
    "plan-variant": "plan_alike plan size corpora options",
    "train": "train plan corpora weights synthetic dev codecs ensemble seed init languages",
    "select": "select_lines mono encoding corpora encoded held_out plan options languages",
    "backtranslate": "synthesise lines model options languages",
    "translate": "translate folders corpora search",
    "distill": "teach corpus teacher enriched languages",
    "ngram": "estimate_ngrams corpora size languages",
    "coverage": "count_phrases corpora size languages",
    "lexical": "train_aligner corpora languages",
    "nbest": "propose parts corpus",
    "tune": "find_weights candidates dev generators start options tokenizer languages",
    "rerank": "choose candidates generators tuning",
    "oracle": "choose_as_oracle candidates test tokenizer languages",
    "finalize": "finish_choices chosen parts tuning corpus",
    "export": "assemble parts tuning",
}
# Entries that are absent from a legacy key when they have these values. An option added to any
# hashed `Options` class belongs here with its default.
_OMITTED_ENTRIES = [
    ("uncleaned", False),
    ("teacher", None),
    ("enriched", False),
    ("phrases", None),
    ("pass_tokens", None),
    ("screening", True),
    ("sampled_outputs", None),
    ("r_drop", None),
]


def compute_legacy_key(
    stage: Stage, identify_output: OutputIdentifier, precision: str | None
) -> str | None:
    """Return the key that release 0.1.0 gave `stage`, or None if it had no such stage."""
    if stage.cache_id not in _LEGACY_NAMES:
        return None
    function_name, *names = _LEGACY_NAMES[stage.cache_id].split()
    values = stage.serialize_arguments(identify_output, exclude_defaults=False)
    arguments = dict(zip(names, values, strict=False))
    if system_config := arguments.get("parts"):
        scorers = system_config.pop("scorers")
        for key, name in SCORER_TYPES_BY_LEGACY_KEY.items():
            system_config[key] = scorers[name]["directory"] if name in scorers else None
    if stage.cache_id in ("size", "plan") or arguments.get("enriched"):
        arguments["budget"] = stage.extra_key
    return hash_json([function_name, 1, _remove_omitted_entries(arguments), precision])


def _remove_omitted_entries(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {
        key: _remove_omitted_entries(item)
        for key, item in value.items()
        if (key, item) not in _OMITTED_ENTRIES
    }
