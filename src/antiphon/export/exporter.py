"""Export of a model directory to another runtime's format."""

from antiphon.errors import AntiphonError
from antiphon.export import ctranslate2_format, transformers_format
from antiphon.export.settings import check_exportable
from antiphon.export.tokenizer_files import get_prefix_text, has_one_subword_model, write_tokenizer
from antiphon.files import PathLike, create_output_directory, write_lines
from antiphon.models.model import Model
from antiphon.progress import log
from antiphon.text.languages import to_language_tag

# Each module defines `find_problems`, `write_model` and `format_example`.
_FORMATS = {"transformers": transformers_format, "ctranslate2": ctranslate2_format}


def export_model(model: Model, format_name: str, output_directory: PathLike) -> None:
    """Write the float32 `model`, its tokenizer and a usage example to `output_directory`."""
    if format_name not in _FORMATS:
        raise AntiphonError(f"Unknown format {format_name!r}; choose from {', '.join(_FORMATS)}.")
    target_format = _FORMATS[format_name]
    config = check_exportable(model, format_name, target_format.find_problems)
    # `MarianTokenizer` cannot add a prefix, so the caller must, as with the original checkpoint.
    prefix = "" if has_one_subword_model(model) else get_prefix_text(model)
    source, target = map(to_language_tag, model.config.languages)
    instructions = f"Start each source with `{prefix}`." if prefix else "Pass one sentence of text."
    readme = [
        f"# Translation from {source} to {target}\n",
        f"A {config.summary}, exported by Antiphon for {format_name}. {instructions}\n",
        f"```python\n{target_format.format_example(model, f'{prefix}A sentence.')}```",
    ]
    with create_output_directory(output_directory) as directory:
        directory.mkdir(exist_ok=True)
        target_format.write_model(model, config, directory)
        write_tokenizer(model, directory, merge_vocabularies=target_format is ctranslate2_format)
        write_lines(directory / "README.md", "\n".join(readme).splitlines())
    if prefix:
        log.info(instructions)
