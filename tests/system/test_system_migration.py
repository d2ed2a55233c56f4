"""`system.json` in formats 2 and 3 describes the same system."""

import json
import shutil
from pathlib import Path

from antiphon import load
from antiphon.system.config import SYSTEM_FORMAT

FORMAT_2_DIRECTORY = Path(__file__).parents[1] / "stored" / "2" / "system"
FORMAT_3_FILE = Path(__file__).with_name("system_format_3.json")


def test_format_2_equals_format_3(tmp_path):
    assert json.loads(FORMAT_3_FILE.read_text("utf-8"))["format"] == SYSTEM_FORMAT
    directory = shutil.copytree(FORMAT_2_DIRECTORY, tmp_path / "system")
    shutil.copy(FORMAT_3_FILE, directory / "system.json")
    old, new = (load(path, precision="float32") for path in (FORMAT_2_DIRECTORY, directory))
    assert {"ngram", "lexical", "coverage"} <= old.scorers.keys() == new.scorers.keys()
    assert old.candidates(["ka mi to"]) == new.candidates(["ka mi to"])
