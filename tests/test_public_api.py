"""The names that `antiphon` exports, and the type checks on their arguments."""

import ast
import inspect
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from lexicons import create_lexicon_system
from manual.pages import ROOT

import antiphon
from antiphon import AntiphonError

PUBLIC_NAMES = {
    "AntiphonError",
    "Candidate",
    "Glossary",
    "PivotSystem",
    "AnnotatedText",
    "System",
    "TranslationMemory",
    "build",
    "evaluate",
    "load",
    "train",
    "translate_directory",
    "translate_file",
}
# Arguments of the right types for the required parameters of each entry point.
REQUIRED_ARGUMENTS = {
    "build": {"source": "xx", "target": "yy", "train": "corpus", "out": "run"},
    "train": {"source": "xx", "target": "yy", "train": "corpus", "out": "model"},
    "evaluate": {"hypotheses": ["a"], "references": [["a"]], "language": "en"},
    "translate_file": {
        "input": "in.md",
        "output": "out.md",
        "translate": list,
        "languages": ("xx", "yy"),
    },
    "Glossary": {"entries": {"a": "b"}},
    "load": {"paths": "model"},
    "System.translate": {"sources": ["a"]},
    "System.find_best_candidates": {"sources": ["a"]},
    "System.candidates": {"sources": ["a"]},
    "System.score": {"sources": ["a"], "targets": ["b"]},
    "TranslationMemory": {},
    "TranslationMemory.get": {"source": "a"},
    "TranslationMemory.translate": {"sources": ["a"], "otherwise": list},
}


@pytest.fixture(scope="module")
def instances():
    return {"System": create_lexicon_system(), "TranslationMemory": antiphon.TranslationMemory()}


@pytest.fixture
def get_entry_point(instances, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def get_entry_point(name):
        class_name, _, attribute = name.rpartition(".")
        return getattr(instances[class_name] if class_name else antiphon, attribute)

    return get_entry_point


def test_exports_are_listed_and_importable():
    assert set(antiphon.__all__) == PUBLIC_NAMES <= set(dir(antiphon))
    assert {getattr(antiphon, name).__name__ for name in PUBLIC_NAMES} == PUBLIC_NAMES
    assert not hasattr(antiphon, "absent")


def test_static_imports_match_lazy_exports():
    """Type checkers see only the import statements."""
    tree = ast.parse(Path(antiphon.__file__).read_bytes())
    static_modules = {
        alias.name: node.module
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("antiphon")
        for alias in node.names
    }
    assert static_modules == {name: getattr(antiphon, name).__module__ for name in PUBLIC_NAMES}


def test_version_matches_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert antiphon.__version__ == project["version"]


def test_import_loads_neither_torch_nor_numba():
    program = (
        "import sys, antiphon; antiphon.__version__;"
        "sys.exit(any(name in sys.modules for name in ('torch', 'numba', 'numpy')))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("name", REQUIRED_ARGUMENTS)
def test_every_parameter_is_explicit_and_type_checked(name, get_entry_point):
    entry_point, value = get_entry_point(name), 3j
    for parameter in inspect.signature(entry_point).parameters.values():
        assert parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        pattern = rf"{name}\(\): {parameter.name} must be \S.*, but got 3j \(complex\)"
        with pytest.raises(AntiphonError, match=pattern):
            entry_point(**REQUIRED_ARGUMENTS[name] | {parameter.name: value})
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("System.translate", {"sources": "Hi"}, "sources must be Iterable[str], but got 'Hi'"),
        ("System.translate", {"glossary": {"a": "b"}}, "glossary must be Glossary | None"),
        ("translate_file", {"languages": "xx-yy"}, "languages must be tuple[str, str]"),
        ("evaluate", {"references": ["a"]}, "references[0] must be Sequence[str], but got 'a'"),
        ("Glossary", {"entries": "terms.csv"}, "but got 'terms.csv' (str)"),
        ("TranslationMemory", {"pairs": [("a", None)]}, "pairs[0][1] must be str, but got None"),
    ],
)
def test_common_mistakes_are_reported(name, arguments, message, get_entry_point):
    with pytest.raises(AntiphonError, match=re.escape(message)):
        get_entry_point(name)(**REQUIRED_ARGUMENTS[name] | arguments)
