"""`antiphon export`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from antiphon.files import check_output_directory
from antiphon.progress import log


def run_command(
    model: Path,
    /,
    *,
    format_name: Annotated[Literal["transformers", "ctranslate2"], Parameter(name="--format")],
    out: Path,
) -> None:
    """Convert a model, with its tokenizer, for transformers or CTranslate2.

    Parameters
    ----------
    model
        A trained, imported or fine-tuned model directory.
    format_name
        The runtime that will load the model.
    out
        The output directory.
    """
    check_output_directory(out)
    from antiphon.export.exporter import export_model
    from antiphon.models.serialization import load_model

    export_model(load_model(model), format_name, out)
    log.info(f"Exported {model}. {out / 'README.md'} shows how to run it.")
