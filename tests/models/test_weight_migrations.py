"""Migrated keys against `format_2_keys.json`, the tensor keys of format 2 in parameter order."""

import json
from pathlib import Path

import pytest
from fixtures import ARCHITECTURES

from antiphon.models.migrations import migrate_weight_key
from antiphon.models.model import create_network
from antiphon.training.migrations import migrate_checkpoint_tensors

FORMAT_2_KEYS = json.loads(Path(__file__).with_name("format_2_keys.json").read_text("utf-8"))


@pytest.mark.parametrize("name", FORMAT_2_KEYS)
def test_format_2_keys_migrate_to_current_keys_in_order(name):
    migrated = [migrate_weight_key(key, 2) for key in FORMAT_2_KEYS[name]]
    assert migrated == list(create_network(ARCHITECTURES[name], 10, 10).get_tensors())


def test_checkpoint_migration_renames_weights_but_not_optimizer_state():
    key = "decoder.source.0.opening.before.gain"
    expected_key = "decoder.cross_attention.0.input_projection.input_transform.weight"
    tensors = {f"network:{key}": 1, f"best:{key}": 2, "optimisers:0/1/momentum": 3}
    assert migrate_checkpoint_tensors(tensors, 1) == {
        f"network:{expected_key}": 1,
        f"best:{expected_key}": 2,
        "optimisers:0/1/momentum": 3,
    }
