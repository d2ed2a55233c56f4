"""Parse the manual's Markdown pages."""

import shlex
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    "CHANGELOG.md",
    *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")),
]


class CodeBlock(NamedTuple):
    language: str
    file_name: str  # from `title="..."`; empty unless the reader is to save the block
    text: str


@cache
def parse_page(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    return MarkdownIt().enable("table").parse(text)


def find_inline_tokens(page, *token_types):
    children = (child for token in parse_page(page) for child in token.children or ())
    return [child for child in children if child.type in token_types]


def find_code_blocks(page):
    for token in parse_page(page):
        if token.type == "fence":
            language, _, title = token.info.partition(" title=")
            yield CodeBlock(language, title.strip('"'), token.content)


def split_command_lines(text):
    """Return each command's arguments. In a transcript, only lines after a prompt are commands."""
    lines = text.replace("\\\n", " ").splitlines()
    commands = [line[2:] for line in lines if line.startswith("$ ")] or lines
    return [words for line in commands if (words := shlex.split(line, comments=True))]
