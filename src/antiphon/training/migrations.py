"""Migration of checkpoints written before format 3, which renamed the keys of network tensors.

Optimizer state is keyed by parameter index, which is the same in all formats.
"""

from torch import Tensor

from antiphon.models.migrations import migrate_weight_key


def migrate_checkpoint_tensors(
    tensors: dict[str, Tensor], format_version: int
) -> dict[str, Tensor]:
    """Return `tensors`, which are keyed by `SECTION:KEY`, with the keys of the current format."""
    migrated = {}
    for name, tensor in tensors.items():
        section, key = name.split(":")
        if section in ("network", "best"):
            key = migrate_weight_key(key, format_version)
        migrated[f"{section}:{key}"] = tensor
    return migrated
