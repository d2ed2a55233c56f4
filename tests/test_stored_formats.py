"""Files that users have stored must open in every later release.

Each directory of `stored` has a system and a checkpoint with random weights, and the results that
the release which wrote them computed. Never regenerate one: add a directory for each new format.
"""

import json
import shutil
from pathlib import Path

import pytest
from safetensors import safe_open

import antiphon
from antiphon.errors import AntiphonError
from antiphon.models.migrations import migrate_weight_key
from antiphon.models.serialization import FORMAT_VERSION, load_model
from antiphon.runtime.cpu_features import INSTRUCTION_SET
from antiphon.system.config import SYSTEM_FORMAT
from antiphon.training import checkpoints
from antiphon.training.optimizers import OptimizerGroup
from antiphon.training.options import TrainingPlan

*_, NEWEST = DIRECTORIES = sorted(Path(__file__).parent.glob("stored/*"))
for_each_format = pytest.mark.parametrize("directory", DIRECTORIES, ids=lambda path: path.name)


def read_expected(directory):
    return json.loads((directory / "expected.json").read_text("utf-8"))


def create_training_state(directory):
    network = load_model(directory / "system" / "L2R-1").network.requires_grad_(True)
    plan = TrainingPlan.parse(read_expected(directory)["plan"])
    return checkpoints.TrainingState(network, OptimizerGroup(network, plan))


@for_each_format
def test_stored_system_reproduces_candidates(directory):
    expected = read_expected(directory)
    system = antiphon.load(directory / "system", device="cpu", precision="float32")
    (candidates,) = system.candidates([expected["source"]])
    for candidate, stored in zip(candidates, expected["candidates"], strict=True):
        assert candidate.text == stored["text"]
        assert candidate.features == pytest.approx(stored["features"], abs=1e-3)
        assert candidate.score == pytest.approx(stored["score"], abs=1e-3)


@for_each_format
def test_stored_checkpoint_restores_all_tensors(directory):
    state = create_training_state(directory)
    state.load_checkpoint(directory / "checkpoint.safetensors")
    tensors = {**state.network.get_tensors(), **state.optimizers.gather_state()}
    sums = {key: tensor.sum().item() for key, tensor in tensors.items()}
    expected_sums = {
        migrate_weight_key(key, int(directory.name)): value
        for key, value in read_expected(directory)["sums"].items()
    }
    assert sums == pytest.approx(expected_sums, abs=1e-4)
    assert (state.progress.step, tuple(state.progress.data_position)) == (7, (2, 3))


@pytest.mark.parametrize("directory", DIRECTORIES[1:], ids=lambda path: path.name)
class TestSinceFormat2:
    def test_corrupt_checkpoint_is_rejected(self, directory, tmp_path):
        data = bytearray((directory / "checkpoint.safetensors").read_bytes())
        data[-9] ^= 1
        (tmp_path / "altered").write_bytes(data)
        with pytest.raises(AntiphonError, match="altered is corrupt"):
            create_training_state(directory).load_checkpoint(tmp_path / "altered")

    @pytest.mark.skipif(INSTRUCTION_SET is None, reason="this CPU has no int8 path")
    def test_stored_shortlist_and_search_options_are_used(self, directory):
        system, expected = (
            antiphon.load(directory / "imported", device="cpu"),
            read_expected(directory),
        )
        assert system.search.beam_size == 2 and system.generators["L2R"].has_shortlist
        assert system.translate([expected["source"]]) == [expected["screened"]]


def test_newest_directory_has_current_formats():
    for name, version in (("L2R-1/model.json", FORMAT_VERSION), ("system.json", SYSTEM_FORMAT)):
        assert json.loads((NEWEST / "system" / name).read_text())["format"] == version
    with safe_open(NEWEST / "checkpoint.safetensors", "pt") as file:
        assert int(file.metadata()["format"]) == checkpoints.FORMAT


@for_each_format
def test_newer_system_format_is_rejected(directory, tmp_path):
    path = shutil.copytree(directory / "system", tmp_path / "system") / "system.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": 99}))
    with pytest.raises(AntiphonError, match=r"system.json is in format 99.*upgrade"):
        antiphon.load(tmp_path / "system")
