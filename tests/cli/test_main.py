"""The behavior that all commands share: flags, help and usage errors."""

import subprocess
import sys

import pytest
from pydantic import BaseModel

from antiphon.cli.main import COMMANDS, _create_app

# Users' scripts depend on these. Flags may be added, but none of these may be renamed or removed.
RELEASED_FLAGS = {
    "demo": ("--budget --device --out --precision --threads"),
    "build": (
        "--budget --dev --device --dry-run --encoding --from --mono --out --precision --set "
        "--slurm --test --threads --to --train"
    ),
    "status": (""),
    "prune": ("--dry-run"),
    "translate": (
        "--beam --device --document --encoding --format --fuzzy --glossary --input "
        "--length-penalty --memory --nbest --no-screening --no-swap --output --precision --sample "
        "--screening --seed --swap --threads"
    ),
    "train": (
        "--budget --codecs --dev --device --encoding --epochs --from --init --out --precision "
        "--preset --right-to-left --seed --set --steps --text --threads --to --train --weight"
    ),
    "serve": (
        "--allow-origin --api-key --char-limit --device --encoding --glossary --host --memory "
        "--port --precision --queue --threads --upload-limit"
    ),
    "import": ("--device --from --out --precision --prefix --threads --to"),
    "combine": (
        "--beam --dev --device --encoding --feature --generator --out --precision --threads"
    ),
    "distill": (
        "--budget --dev --device --encoding --out --precision --preset --set --threads --train"
    ),
    "score": ("--corpus --device --encoding --output --precision --threads"),
    "rescore": (
        "--device --encoding --feature --from --output --per-token --precision --source --threads"
    ),
    "tune": ("--encoding --folds --lowercase --out --reference --seed --start --to --tokenize"),
    "rerank": ("--encoding --oracle --output --to --tokenize --weights"),
    "evaluate": ("--baseline --encoding --json --lowercase --reference --ter --to --tokenize"),
    "clean": (
        "--dev --encoding --from --json --max-foreign-share --max-language-doubt --max-length "
        "--max-ratio --min-alignment --min-length --out --preset --ratio --scores --segmented "
        "--skip --test --threads --to"
    ),
    "split": ("--encoding --from --held-out --out --to"),
    "align": ("--encoding --from --output --scores --text --threads --to --tokens"),
    "ngram": ("--encoding --order --output --text"),
    "select": ("--encoding --in-domain --keep --lang --output"),
    "backtranslate": (
        "--beam --device --encoding --input --out --precision --sample --seed --tag --threads"
    ),
    "stats": ("--codecs --dev --encoding --from --json --test --text --to --train"),
}


def get_arguments(command):
    app = _create_app([command])
    return app[command].assemble_argument_collection(default_parameter=app.default_parameter)


def get_flags(command):
    arguments = [argument for argument in get_arguments(command) if argument.show]
    return {name for argument in arguments for name in argument.names if name.startswith("-")}


@pytest.mark.parametrize("command", RELEASED_FLAGS)
def test_released_flags_are_kept(command):
    assert set(RELEASED_FLAGS[command].split()) <= get_flags(command)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_flags_and_no_internal_field_names(command, antiphon, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    result = antiphon(command, "--help")
    assert result.code == 0 and f"antiphon {command}" in result.out
    words = set(result.out.replace(",", " ").split())
    assert get_flags(command) <= words
    hints = [argument.hint for argument in get_arguments(command)]
    models = [hint for hint in hints if isinstance(hint, type) and issubclass(hint, BaseModel)]
    internal_flags = {
        f"--{name.replace('_', '-')}"
        for model in models
        for name, field in model.model_fields.items()
        if field.alias not in (None, name)
    }
    assert not internal_flags & words


def test_help_imports_neither_torch_nor_numba():
    program = (
        "import sys; from antiphon.cli.main import main; main(['--help']);"
        "sys.exit(any(name in sys.modules for name in ('torch', 'numba', 'numpy')))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def test_invalid_value_is_reported_in_one_line(antiphon):
    result = antiphon("translate", "absent", "--threads", 0)
    assert (result.code, result.err.count("\n")) == (2, 1) and "threads = '0'" in result.err
