"""The package declares its dependencies, and explains how to install the optional ones."""

import ast
import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from fixtures import write_toy_corpus
from manual.pages import ROOT

from antiphon.errors import AntiphonError, import_extra

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def parse_package_names(requirements):
    return {re.match(r"[\w-]+", line)[0].lower().replace("_", "-") for line in requirements}


def list_imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_every_import_is_a_declared_dependency():
    distributions, required = packages_distributions(), parse_package_names(PROJECT["dependencies"])
    server_required = required | parse_package_names(PROJECT["optional-dependencies"]["server"])
    for path in (ROOT / "src").rglob("*.py"):
        declared = server_required if path.parent.name == "server" else required
        for module in set(list_imports(path)) - sys.stdlib_module_names - {"antiphon"}:
            assert parse_package_names(distributions[module]) & declared, f"{path} imports {module}"


@pytest.mark.parametrize(
    ("pip", "installer"),
    [
        (pytest, ["/my env/python", "-m", "pip", "install"]),
        (None, ["uv", "pip", "install", "--python", "/my env/python"]),
    ],
    ids=["with pip", "without pip"],
)
def test_missing_extra_error_gives_install_command(pip, installer, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my env/python")
    monkeypatch.setitem(sys.modules, "pip", pip)
    monkeypatch.setitem(sys.modules, "submitit", None)
    with pytest.raises(AntiphonError, match="optional dependency submitit") as error:
        import_extra("submitit", "slurm")
    command = str(error.value).partition("Run: ")[2]
    assert shlex.split(command) == [*installer, "antiphon[slurm]"]


def test_unwritable_kernel_cache_suggests_numba_cache_dir(tmp_path):
    corpus = write_toy_corpus(tmp_path / "corpus", 10)
    command = [sys.executable, "-m", "antiphon", "align", corpus, "--from", "xx", "--to", "yy"]
    # Root ignores permissions, so restrict Numba to one cache path that lies under a regular file.
    unwritable_cache = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": f"{corpus}.xx/cache",
    }
    result = subprocess.run(
        command, env=os.environ | unwritable_cache, capture_output=True, text=True
    )
    assert result.returncode == 1 and "Set NUMBA_CACHE_DIR" in result.stderr
    assert "Traceback" not in result.stderr
