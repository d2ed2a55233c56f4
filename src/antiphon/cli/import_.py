"""`antiphon import`."""

import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from antiphon.cli.arguments import SourceLanguage, TargetLanguage
from antiphon.cli.runtime_arguments import RuntimeArguments
from antiphon.errors import AntiphonError
from antiphon.files import check_output_directory, read_lines
from antiphon.generators.endpoint_config import EndpointOptions, is_url
from antiphon.progress import log
from antiphon.runtime.config import Runtime
from antiphon.text.languages import Languages


def run_command(
    checkpoint: str,
    /,
    *,
    out: Path,
    source: SourceLanguage | None = None,
    target: TargetLanguage | None = None,
    prefix: str | None = None,
    calibration_text: Path | None = None,
    prompt: str | None = None,
    model: str | None = None,
    endpoint: Annotated[EndpointOptions | None, Parameter(name="*", group="Endpoint")] = None,
    runtime: RuntimeArguments = None,
) -> None:
    """Import a pretrained translation model, a language model, a scorer or an endpoint.

    --device and --precision do not affect the result. Choose them when you run the model.

    Parameters
    ----------
    checkpoint
        A model name on huggingface.co, a local directory in that format, or the URL of an
        OpenAI-compatible API.
    out
        The output directory for the model.
    prefix
        Text to prepend to each source of an encoder-decoder model, if its checkpoint has none.
    calibration_text
        A file of 250 or more source sentences, on which to fit an encoder-decoder model's
        vocabulary shortlist.
    prompt
        For a language model or endpoint: a template that contains {source}, or a preset's name.
        `none` imports a language model as a monolingual scorer.
    model
        The name of the model that the endpoint serves.
    """
    check_output_directory(out)
    languages = (source, target) if source and target else None
    from antiphon.generators.importing import import_endpoint

    if is_url(checkpoint):
        _reject_options("an endpoint", prefix=prefix, calibration_text=calibration_text)
        options = endpoint or EndpointOptions()
        import_endpoint(checkpoint, model, _require_languages(languages), prompt, options, out)
        can_translate = True
    else:
        _reject_options("a checkpoint", model=model, **_get_provided_options(endpoint))
        import torch

        torch.set_num_threads((runtime or Runtime()).thread_count)
        can_translate = _import_checkpoint(
            checkpoint, languages, prefix, calibration_text, prompt, out
        )
    directory = shlex.quote(str(out))
    usage = f"translate {directory}" if can_translate else f"combine --feature NAME={directory} ..."
    log.info(f"Imported {checkpoint}. Try: antiphon {usage}")


def _import_checkpoint(
    name: str,
    languages: Languages | None,
    prefix: str | None,
    calibration_text: Path | None,
    prompt: str | None,
    out: Path,
) -> bool:
    """Write the checkpoint `name` to `out`, and return whether it is a generator."""
    from antiphon.generators.importing import import_language_model
    from antiphon.language_models.loading import is_causal_model
    from antiphon.models.serialization import save_model
    from antiphon.pretrained.checkpoint import Checkpoint
    from antiphon.pretrained.converter import import_model
    from antiphon.scorers.neural.importing import find_converter, import_scorer

    checkpoint = Checkpoint.from_name(name)
    if converter := find_converter(checkpoint):
        _reject_options(
            "a neural scorer", prefix=prefix, calibration_text=calibration_text, prompt=prompt
        )
        import_scorer(checkpoint, converter, out)
        return False
    if is_causal_model(checkpoint.config):
        _reject_options("a language model", prefix=prefix, calibration_text=calibration_text)
        return import_language_model(checkpoint, languages, prompt, out)
    _reject_options("an encoder-decoder model", prompt=prompt)
    sample = []
    if calibration_text is not None:
        sample = [line for line in read_lines(calibration_text) if line.strip()]
        if not sample:
            raise AntiphonError(f"--calibration-text {calibration_text} has no sentences.")
    save_model(import_model(name, _require_languages(languages), prefix, sample), out)
    return True


def _require_languages(languages: Languages | None) -> Languages:
    if languages is None:
        raise AntiphonError("Name the languages with --from and --to, as in --from en --to de.")
    return languages


def _get_provided_options(endpoint: EndpointOptions | None) -> dict[str, object]:
    return endpoint.model_dump(exclude_defaults=True) if endpoint else {}


def _reject_options(kind: str, /, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise AntiphonError(f"--{name.replace('_', '-')} does not apply to {kind}; remove it.")
