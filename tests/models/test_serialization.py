import json
import shutil

import pytest
from fixtures import create_random_model, generate_toy_pairs, save_random_model

import antiphon
from antiphon.errors import AntiphonError
from antiphon.models.serialization import load_model

SOURCES = [source for source, _ in generate_toy_pairs(5)]


@pytest.fixture
def directory(tmp_path):
    return save_random_model(tmp_path / "model", subwords=True)


def test_round_trip_preserves_tensors_and_tying(directory):
    network, original = load_model(directory).network, create_random_model(subwords=True).network
    assert network.get_tensors().keys() == original.get_tensors().keys()
    assert all(
        tensor.equal(original.get_tensors()[name]) for name, tensor in network.get_tensors().items()
    )
    assert network.output.weight is network.decoder.embedding


def test_model_directory_is_relocatable(directory, tmp_path):
    expected = antiphon.load(directory).translate(SOURCES)
    assert str(tmp_path) not in (directory / "model.json").read_text()
    moved = shutil.move(directory, tmp_path / "else where")
    assert antiphon.load(moved).translate(SOURCES) == expected


@pytest.mark.parametrize("name", ["weights.safetensors", "target/pieces.model"])
@pytest.mark.parametrize("corrupt", [lambda data: data[:-9], lambda data: data[:-2] + b"\x55\x55"])
def test_corrupt_file_is_rejected_by_name(directory, name, corrupt):
    (directory / name).write_bytes(corrupt((directory / name).read_bytes()))
    with pytest.raises(AntiphonError, match=name):
        load_model(directory)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.update(format=99), "format 99.*upgrade"),
        (lambda config: config.pop("format"), "no format version"),
        (lambda config: config["shape"].update(width=64), "does not match"),
        (lambda config: config["shape"].update(decoder_layers=1), "does not match"),
    ],
)
def test_invalid_config_is_rejected(directory, change, message):
    config = json.loads((directory / "model.json").read_text())
    change(config)
    (directory / "model.json").write_text(json.dumps(config))
    with pytest.raises(AntiphonError, match=message):
        load_model(directory)


def test_non_model_directory_is_rejected(tmp_path):
    with pytest.raises(AntiphonError, match="not a model directory"):
        antiphon.load(tmp_path)


def test_missing_file_is_rejected_by_name(directory):
    (directory / "weights.safetensors").unlink()
    with pytest.raises(AntiphonError, match=r"weights.safetensors does not exist"):
        load_model(directory)
