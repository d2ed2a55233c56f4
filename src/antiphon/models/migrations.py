"""Migration of model files from formats 1 and 2, which differ from format 3 only in tensor keys.

Keys are translated while loading. Stored files are never rewritten.
"""

# Each dot-separated component of a weight key is translated independently.
_WEIGHT_KEY_COMPONENTS = {
    "own": "self_attention",
    "source": "cross_attention",
    "opening": "input_projection",
    "closing": "output_projection",
    "memory": "key_value_projection",
    "relative": "relative_bias",
    "before": "input_transform",
    "gain": "weight",
    "shift": "bias",
    "input": "input_projection",
    "recurrent": "recurrent_projection",
    "keys": "key_projection",
    "queries": "query_projection",
}
_SHORTLIST_KEYS = {
    "summary_scale": "latent_scale",
    "floor": "bias_variance",
    "common": "common_ids",
}


def migrate_weight_key(key: str, format_version: int) -> str:
    """Return the current name of the network tensor that `format_version` stored as `key`."""
    if format_version >= 3:
        return key
    return ".".join(_WEIGHT_KEY_COMPONENTS.get(part, part) for part in key.split("."))


def migrate_shortlist_key(key: str, format_version: int) -> str:
    """Return the `ShortlistPredictor` field that `format_version` stored as `key`."""
    return key if format_version >= 3 else _SHORTLIST_KEYS.get(key, key)
