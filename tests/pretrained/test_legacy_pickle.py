import pickle
import random

import pytest
import torch

from antiphon.pretrained.legacy_pickle import read_legacy_pickle


def save_legacy(contents, path):
    torch.save(contents, path, _use_new_zipfile_serialization=False)
    return path


def test_views_and_dtypes_are_preserved(tmp_path):
    matrix = torch.randn(4, 6)
    expected = {
        "matrix": matrix,
        "transposed": matrix.T,
        "slice": matrix[1:, 2:4],
        "half": torch.nn.Parameter(matrix.half()),
        "empty": torch.zeros(0),
        "ids": torch.arange(3),
    }
    actual = read_legacy_pickle(save_legacy(expected, tmp_path / "model.bin"))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def test_shape_larger_than_storage_is_rejected(tmp_path):
    path = save_legacy({"weight": torch.zeros(1).expand(10**6, 10**6)}, tmp_path / "model.bin")
    with pytest.raises(pickle.UnpicklingError, match="exceeds its storage"):
        read_legacy_pickle(path)


def test_corrupt_files_raise_only_reported_errors(tmp_path):
    path = save_legacy(torch.nn.Linear(3, 2).state_dict(), tmp_path / "model.bin")
    data, rng = path.read_bytes(), random.Random(0)
    for length in range(0, len(data), 7):
        path.write_bytes(data[:length])
        with pytest.raises(pickle.UnpicklingError):
            read_legacy_pickle(path)
    for index in rng.choices(range(len(data)), k=300):
        path.write_bytes(data[:index] + rng.randbytes(1) + data[index + 1 :])
        try:
            tensors = read_legacy_pickle(path)
        except (pickle.UnpicklingError, RuntimeError):
            continue
        assert all(tensor.numel() <= 6 for tensor in tensors.values())
