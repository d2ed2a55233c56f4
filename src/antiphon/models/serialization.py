"""Saving and loading of model directories, which are self-contained and relocatable."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from antiphon.errors import AntiphonError
from antiphon.files import PathLike, create_output_directory, write_json
from antiphon.files.versioning import read_versioned_json
from antiphon.models.base import Network
from antiphon.models.checksums import compute_checksums, verify_checksums
from antiphon.models.migrations import migrate_shortlist_key, migrate_weight_key
from antiphon.models.model import Model, ModelConfig, create_network
from antiphon.models.transformer import Transformer
from antiphon.nn.backends import apply_backend
from antiphon.nn.projection import Projection
from antiphon.nn.shortlist import ShortlistPredictor
from antiphon.runtime.config import Precision
from antiphon.text.tokenizers.registry import load_tokenizer, save_tokenizer

if TYPE_CHECKING:
    from antiphon.nn.cpu.shortlist import Int8ShortlistPredictor

FORMAT_VERSION = 3
CONFIG_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
SHORTLIST_FILE = "screen.safetensors"


class _Manifest(NamedTuple):
    """The parsed contents of `CONFIG_FILE`."""

    format_version: int
    config: ModelConfig
    checksums: dict[str, str]


def save_tensors(tensors: dict[str, Tensor], path: Path, **metadata: str) -> None:
    """Write `tensors`, from any device, to a safetensors file. Raises OSError if writing fails."""
    host_tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    try:
        save_file(host_tensors, path, metadata or None)
    except SafetensorError as error:
        raise OSError(str(error)) from error  # for example, a full disk


def save_model(model: Model, path: PathLike) -> None:
    """Write `model` atomically to the new directory `path`."""
    with create_output_directory(path) as directory:
        save_tokenizer(model.source_tokenizer, directory / "source")
        save_tokenizer(model.target_tokenizer, directory / "target")
        save_tensors(model.network.get_tensors(), directory / WEIGHTS_FILE)
        if model.shortlist_predictor:
            save_tensors(vars(model.shortlist_predictor), directory / SHORTLIST_FILE)
        checksums = compute_checksums(directory)
        manifest = {"format": FORMAT_VERSION, **model.config.model_dump(), "sha256": checksums}
        write_json(directory / CONFIG_FILE, manifest)
        # safetensors creates files with mode 0600, which other users of the model could not read.
        for tensor_path in directory.glob("*.safetensors"):
            tensor_path.chmod((directory / CONFIG_FILE).stat().st_mode)


def read_model_config(path: PathLike) -> ModelConfig:
    """Read the configuration of the model directory `path`, without loading or verifying it."""
    return _read_manifest(Path(path)).config


def load_model(path: PathLike, device: str = "cpu", precision: Precision = "float32") -> Model:
    """Load the model directory `path` for inference on `device` in `precision`."""
    directory = Path(path)
    format_version, config, checksums = _read_manifest(directory)
    with verify_checksums(directory, checksums):
        source, target = load_tokenizer(directory / "source"), load_tokenizer(directory / "target")
        network = create_network(config.architecture, source.vocab_size, target.vocab_size)
        float_output = network.output
        _load_weights(network, directory / WEIGHTS_FILE, format_version, device, precision)
        if precision == "int8" and isinstance(network, Transformer):
            from antiphon.models.transformer_int8 import Int8Transformer

            network = Int8Transformer(network) if Int8Transformer.is_supported(network) else network
        model = Model(config, network, source, target, str(path))
        if precision == "int8" and SHORTLIST_FILE in checksums:
            model.int8_shortlist_predictor = _load_shortlist_predictor(
                directory / SHORTLIST_FILE, format_version, float_output, network.output
            )
        return model


def _read_manifest(directory: Path) -> _Manifest:
    path = directory / CONFIG_FILE
    if not path.is_file():
        nested_paths = sorted(directory.glob(f"*/{CONFIG_FILE}"))
        fix = (
            f"Pass a model directory, such as {nested_paths[0].parent}"
            if nested_paths
            else "Create one with `antiphon train` or `antiphon import`"
        )
        raise AntiphonError(
            f"{directory} is not a model directory: it has no {CONFIG_FILE}. {fix}."
        )
    format_version, fields = read_versioned_json(path, FORMAT_VERSION)
    checksums = fields.pop("sha256", {})
    return _Manifest(format_version, ModelConfig.parse(fields, path), checksums)


def _load_weights(
    network: Network, path: Path, format_version: int, device: str, precision: Precision
) -> None:
    """Read the weights one module at a time, while `apply_backend` converts the modules."""
    expected_shapes = {key: list(tensor.shape) for key, tensor in network.get_tensors().items()}
    unloaded_keys = {id(tensor): key for key, tensor in network.get_tensors().items()}

    def load_module_weights(module: nn.Module) -> None:
        for tensor in (*module.parameters(recurse=False), *module.buffers(recurse=False)):
            if key := unloaded_keys.pop(id(tensor), None):  # a tied matrix is loaded once
                tensor.data = file.get_tensor(stored_keys[key])

    with safe_open(path, "pt", backend="pread") as file:
        stored_keys = {migrate_weight_key(key, format_version): key for key in file.offset_keys()}
        shapes = {key: file.get_slice(stored).get_shape() for key, stored in stored_keys.items()}
        for key in expected_shapes | shapes:
            if shapes.get(key) != expected_shapes.get(key):
                raise AntiphonError(
                    f"{path} does not match the network that {CONFIG_FILE} describes: the shape of "
                    f"{key} is {shapes.get(key)}, expected {expected_shapes.get(key)}. "
                    f"Restore the original {CONFIG_FILE}."
                )
        apply_backend(network, device, precision, training=False, load_weights=load_module_weights)


def _load_shortlist_predictor(
    path: Path, format_version: int, float_output: Projection, int8_output: nn.Module
) -> "Int8ShortlistPredictor":
    from antiphon.nn.cpu.projection import Int8Projection
    from antiphon.nn.cpu.shortlist import Int8ShortlistPredictor

    assert isinstance(int8_output, Int8Projection)
    tensors = load_file(path, backend="pread")
    fields = {migrate_shortlist_key(key, format_version): value for key, value in tensors.items()}
    return Int8ShortlistPredictor(ShortlistPredictor(**fields), float_output, int8_output)
