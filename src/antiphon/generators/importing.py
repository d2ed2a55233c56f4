"""Write the directory of an endpoint or a causal language model."""

from pathlib import Path
from typing import TYPE_CHECKING

from antiphon.errors import AntiphonError
from antiphon.files import create_output_directory, write_json
from antiphon.generators.endpoint_config import (
    EndpointConfig,
    EndpointOptions,
    check_key_variable,
    normalize_base_url,
)
from antiphon.generators.presets import find_preset_name, select_prompt
from antiphon.generators.registry import write_generator_config
from antiphon.text.languages import Languages

if TYPE_CHECKING:
    from antiphon.pretrained.checkpoint import Checkpoint

# The value of --prompt that imports a model as a monolingual scorer.
NO_PROMPT = "none"
_TOKENIZER_PATTERNS = ["merges.txt", "vocab.txt", "*.jinja", "*.tiktoken"]


def import_endpoint(
    url: str,
    model: str | None,
    languages: Languages,
    prompt: str | None,
    options: EndpointOptions,
    output_directory: Path,
) -> None:
    """Store the settings of the model `model` at `url`. No request is sent."""
    url = normalize_base_url(url)
    check_key_variable(options.key_variable)
    if not model:
        raise AntiphonError(f"An endpoint needs --model NAME. {url}/models lists the names.")
    config = EndpointConfig(
        url=url,
        model=model,
        languages=languages,
        prompt=select_prompt(prompt, model, languages, supports_chat=True),
        **dict(options),
    )
    with create_output_directory(output_directory) as directory:
        write_generator_config(directory, "endpoint", config)


def import_language_model(
    checkpoint: "Checkpoint",
    languages: Languages | None,
    prompt: str | None,
    output_directory: Path,
) -> bool:
    """Store `checkpoint`, and return whether it is a generator.

    A model with no `prompt`, preset or chat template becomes a monolingual scorer.
    """
    from antiphon.generators.causal_lm import CausalLMConfig
    from antiphon.language_models.loading import load_tokenizer, report_loading_errors
    from antiphon.language_models.saving import save_language_model
    from antiphon.scorers.registry import SCORER_CONFIG_FILE
    from antiphon.search.generator import Hints

    name, config = checkpoint.name, None
    tokenizer = load_tokenizer(checkpoint.fetch_files(_TOKENIZER_PATTERNS), name)
    supports_chat = bool(tokenizer.chat_template)
    if prompt != NO_PROMPT and (prompt or supports_chat or find_preset_name(name)):
        if languages is None:
            raise AntiphonError(
                f"The prompt of {name} needs --from and --to. To score only the fluency of "
                f"translations, pass --prompt {NO_PROMPT}."
            )
        selected = select_prompt(prompt, name, languages, supports_chat)
        if selected.is_chat and not supports_chat:
            raise AntiphonError(f"{name} has no chat template. Pass a template as --prompt.")
        config = CausalLMConfig(languages=languages, prompt=selected)
        with report_loading_errors(name):
            config.apply_chat_template(tokenizer, selected.render_text("?", Hints(), languages))
    weight_files = checkpoint.find_weight_files()
    with create_output_directory(output_directory) as directory:
        save_language_model(weight_files[0].parent, name, tokenizer, directory)
        if config:
            write_generator_config(directory, "causal_lm", config)
        else:
            write_json(directory / SCORER_CONFIG_FILE, {"type": "language_model"})
    return config is not None
