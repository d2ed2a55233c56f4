import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from antiphon.corpus.alignment.aligner import Aligner
from antiphon.errors import AntiphonError
from antiphon.files import array_store
from antiphon.files.array_store import load_arrays, save_arrays


def test_earlier_version_is_readable_after_version_increase(tmp_path, monkeypatch):
    save_arrays(tmp_path, "table", {"order": 3}, {"values": np.arange(3)})
    monkeypatch.setattr(array_store, "FORMAT_VERSION", array_store.FORMAT_VERSION + 1)
    settings, arrays = load_arrays(tmp_path, "table")
    assert settings == {"order": 3}
    assert arrays["values"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"version": 99}', "format 99.*upgrade Antiphon"),
        ("{}", "no format version"),
        ("[]", "no format version"),
    ],
)
def test_later_or_missing_version_is_rejected(tmp_path, content, message):
    (tmp_path / "table.json").write_text(content)
    with pytest.raises(AntiphonError, match=rf"table\.json.*{message}"):
        load_arrays(tmp_path, "table")


def test_version_1_aligner_keeps_its_stored_keys(tmp_path):
    # Word IDs 2 and 3 translate to 3 and 2 in both directions.
    table = {
        "starts": np.array([0, 0, 0, 1, 2], np.int64),
        "given": np.array([3, 2], np.int32),
        "values": np.array([1, 1], np.float32),
    }
    words = {"forward": ["a", "b"], "reverse": ["B", "A"]}
    arrays = {f"{direction}.{key}": table[key] for direction in words for key in table}
    settings = {"version": 1} | {
        direction: {"tension": 4.0, "length_ratio": 1.0, "given_words": words[direction]}
        for direction in words
    }
    save_file(arrays, tmp_path / "aligner.safetensors")
    (tmp_path / "aligner.json").write_text(json.dumps(settings))

    aligner = Aligner.load(tmp_path)
    assert aligner.links([(["a", "b"], ["B", "A"])]) == [[(0, 1), (1, 0)]]
    aligner.save(tmp_path / "copy")
    assert json.loads((tmp_path / "copy" / "aligner.json").read_text()) == settings
    assert load_file(tmp_path / "copy" / "aligner.safetensors").keys() == arrays.keys()
