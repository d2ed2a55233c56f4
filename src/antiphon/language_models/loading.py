"""Load a causal language model with transformers' own classes, never with a checkpoint's code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from antiphon.errors import AntiphonError, import_extra
from antiphon.files import read_json

# Keys of config.json that name code to import, or kernels to download.
_CODE_KEY_PARTS = ("auto_map", "implementation")


def import_transformers() -> Any:
    """Import transformers, with its progress bars and advice turned off."""
    transformers = import_extra("transformers", "llm")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def is_causal_model(config: dict[str, Any]) -> bool:
    """Return whether `config`, the contents of a config.json, describes a decoder-only model."""
    suffixes = ("ForCausalLM", "GPT2LMHeadModel", "Gemma3ForConditionalGeneration")
    return any(str(name).endswith(suffixes) for name in config.get("architectures") or ())


def create_model_config(values: dict[str, Any], name: object) -> Any:
    """Return transformers' config for the contents `values` of the config.json of `name`."""
    transformers, model_type = import_transformers(), values.get("model_type")
    if "quantization_config" in values:
        raise AntiphonError(
            f"{name} is quantized. Import the original checkpoint, or serve this one with "
            "llama.cpp or vLLM and import that URL."
        )
    if model_type in transformers.CONFIG_MAPPING:
        with report_loading_errors(name):
            config = transformers.CONFIG_MAPPING[model_type].from_dict(_remove_code_keys(values))
        if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            return config
    raise AntiphonError(
        f"{name} has model_type {model_type!r}, which transformers {transformers.__version__} does "
        "not implement, and a checkpoint's own code is never run. Upgrade transformers, or serve "
        "the model and import its URL."
    )


def load_network(directory: Path, name: object, dtype: Any = "auto") -> Any:
    """Load the frozen network in `directory`. `name` identifies it in error messages."""
    transformers = import_transformers()
    config = create_model_config(read_json(directory / "config.json"), name)
    with report_loading_errors(name):
        network, report = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)].from_pretrained(
            directory,
            config=config,
            dtype=dtype,
            local_files_only=True,
            output_loading_info=True,
            trust_remote_code=False,
            weights_only=True,
        )
    if missing := sorted(report["missing_keys"]):
        raise AntiphonError(
            f"{name} lacks {len(missing):,} of the weights that its config.json implies, "
            f"such as {missing[0]}. Download it again."
        )
    # The search is set by our options. The checkpoint's settings may even select remote code.
    eos_ids = network.generation_config.eos_token_id
    network.generation_config = transformers.GenerationConfig(eos_token_id=eos_ids)
    return network.requires_grad_(False).eval()


def load_tokenizer(directory: Path, name: object) -> Any:
    """Load the tokenizer in `directory`. `name` identifies it in error messages."""
    config = create_model_config(read_json(directory / "config.json"), name)
    with report_loading_errors(name):
        tokenizer = import_transformers().AutoTokenizer.from_pretrained(
            directory, config=config, local_files_only=True, trust_remote_code=False
        )
    # Without vocabulary files, transformers returns a tokenizer that has only special tokens.
    if len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1:
        raise AntiphonError(f"{name} has no tokenizer files, such as tokenizer.json.")
    return tokenizer


@contextmanager
def report_loading_errors(name: object) -> Iterator[None]:
    """Convert the many exception types of transformers and its dependencies to one message."""
    try:
        yield
    except AntiphonError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:300] or type(error).__name__
        raise AntiphonError(f"transformers cannot run {name}: {reason}") from error


def _remove_code_keys(values: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _remove_code_keys(value) if isinstance(value, dict) else value
        for key, value in values.items()
        if not any(part in key for part in _CODE_KEY_PARTS)
    }
