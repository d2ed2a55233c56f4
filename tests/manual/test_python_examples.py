"""Every Python example on a reference page runs. `test_walkthroughs` runs the other pages'."""

import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import pytest
from manual.pages import PAGES, find_code_blocks, find_inline_tokens

import antiphon
from antiphon.documents.formats import registry as format_registry
from antiphon.scorers import registry as scorer_registry

ARCHITECTURE_PAGE = "docs/architecture.md"
EXAMPLES = [
    pytest.param(block.text, id=f"{page}-{index}")
    for page in PAGES
    if page != "README.md" and not page.startswith("docs/guides/")
    for index, block in enumerate(find_code_blocks(page))
    if block.language == "python"
]

pytestmark = pytest.mark.usefixtures("example_directory")


@pytest.fixture
def install_extension(monkeypatch):
    """Import a module that the architecture page shows, and return its registry line."""

    def install_extension(module_name):
        file_name = f"src/{module_name.replace('.', '/')}.py"
        blocks = find_code_blocks(ARCHITECTURE_PAGE)
        (source_code,) = (block.text for block in blocks if block.file_name == file_name)
        assert source_code.count("\n") < 30
        monkeypatch.setitem(sys.modules, module_name, module := ModuleType(module_name))
        exec(source_code, vars(module))
        inline_code = find_inline_tokens(ARCHITECTURE_PAGE, "code_inline")
        class_prefix = f".{module_name.rpartition('.')[2]}:"
        (line,) = (code.content for code in inline_code if class_prefix in code.content)
        return line

    return install_extension


def test_extraction_finds_examples():
    assert len(EXAMPLES) >= 8


@pytest.mark.parametrize("source_code", EXAMPLES)
def test_example_runs(source_code):
    exec(source_code, {"__name__": __name__})


def test_scorer_example_adds_a_feature(install_extension, monkeypatch):
    line = install_extension("antiphon.scorers.commas")
    ((name, scorer_type),) = eval(f"{{{line}}}", vars(scorer_registry)).items()
    monkeypatch.setitem(scorer_registry.SCORER_TYPES, name, scorer_type)
    system = replace(antiphon.load("runs/en-de/system"), weights={"commas": -1.0})
    (candidates,) = system.candidates(["ka, mi, to"])
    expected = [abs(2 - candidate.text.count(",")) for candidate in candidates]
    assert [candidate.features["commas"] for candidate in candidates] == sorted(expected)


def test_format_example_translates_a_file(install_extension, monkeypatch):
    line = install_extension("antiphon.documents.formats.lrc")
    formats = [*format_registry.FORMATS, eval(line, vars(format_registry))]
    monkeypatch.setattr(format_registry, "FORMATS", formats)
    Path("song.lrc").write_bytes(b"[ar:Choir]\r\n[00:01.00][00:09.00]Sing again\r\n[00:12.00]\r\n")
    antiphon.translate_file(
        "song.lrc", "de.lrc", lambda sources: [text.upper() for text in sources], ("en", "de")
    )
    expected = b"[ar:Choir]\r\n[00:01.00][00:09.00]SING AGAIN\r\n[00:12.00]\r\n"
    assert Path("de.lrc").read_bytes() == expected
