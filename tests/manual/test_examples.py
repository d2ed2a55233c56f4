"""The commands, flags and settings that the manual shows are accepted."""

import re
import shlex
from itertools import takewhile

import pytest
from manual.pages import PAGES, find_code_blocks, find_inline_tokens, split_command_lines

from antiphon.cli.main import COMMANDS, _create_app
from antiphon.recipes.loader import read_recipe

BLOCKS = [block for page in PAGES for block in find_code_blocks(page)]
INLINE_CODE = [code.content for page in PAGES for code in find_inline_tokens(page, "code_inline")]


def find_invocations(words):
    """Yield the arguments of each `antiphon` in a shell line, as after a pipe or `torchrun -m`."""
    for index, word in enumerate(words):
        if word == "antiphon":
            yield list(takewhile(lambda word: word not in ("|", "<", ">"), words[index + 1 :]))


INVOCATIONS = [
    arguments
    for block in BLOCKS
    if block.language in ("", "sh")
    for words in split_command_lines(block.text)
    for arguments in find_invocations(words)
]
INLINE_COMMANDS = sorted(
    code
    for code in set(INLINE_CODE)
    if code.startswith("antiphon ") or (code.partition(" ")[0] in COMMANDS and "--" in code)
)
RECIPES = [
    block.text
    for block in BLOCKS
    if block.language == "toml" and "pyproject.toml" not in block.text
]
SETTINGS = sorted(
    {
        setting
        for text in [*INLINE_CODE, *(block.text for block in BLOCKS)]
        for setting in re.findall(r"--set ('[^']*'|\S+)", text)
        if "KEY" not in setting
    }
)


@pytest.fixture(scope="module")
def app():
    return _create_app(list(COMMANDS))


def test_extraction_finds_examples_of_every_kind():
    assert min(map(len, (INVOCATIONS, INLINE_COMMANDS, SETTINGS))) >= 10
    assert len(RECIPES) >= 2


@pytest.mark.parametrize("arguments", INVOCATIONS, ids=" ".join)
def test_command_line_parses(arguments, app):
    assert arguments[0] in COMMANDS
    app.parse_args(arguments, print_error=False, exit_on_error=False)


@pytest.mark.parametrize("code", INLINE_COMMANDS)
def test_inline_command_has_its_flags(code, app):
    name, _, rest = code.removeprefix("antiphon ").partition(" ")
    assert name in (*COMMANDS, "COMMAND", "--help")
    if name in COMMANDS:
        arguments = app[name].assemble_argument_collection()
        known_flags = {flag for argument in arguments for flag in argument.names}
        assert set(re.findall(r"--[\w-]+", rest)) <= known_flags


@pytest.mark.parametrize("text", RECIPES, ids=range(len(RECIPES)))
def test_recipe_is_accepted(text, tmp_path):
    (tmp_path / "recipe.toml").write_text(text, encoding="utf-8")
    read_recipe(tmp_path / "recipe.toml")


@pytest.mark.parametrize("setting", SETTINGS)
def test_setting_is_accepted(setting):
    read_recipe("nict2", shlex.split(setting))  # nict2 has the most models to vary


def test_commands_page_lists_every_command():
    listed = {code.content for code in find_inline_tokens("docs/commands.md", "code_inline")}
    assert set(COMMANDS) <= listed
