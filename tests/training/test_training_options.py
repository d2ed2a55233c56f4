import sys

import pytest

from antiphon.errors import AntiphonError
from antiphon.training.options import TrainOptions


def test_tensorboard_directory_is_excluded_from_cache_keys():
    assert TrainOptions(tensorboard="logs").model_dump() == TrainOptions().model_dump()


def test_micro_batch_tokens_is_serialized_as_pass_tokens(create_context):
    assert create_context(micro_batch_tokens=9).plan.model_dump()["pass_tokens"] == 9


def test_missing_tensorboard_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    with pytest.raises(AntiphonError, match=r"pip install .*'antiphon\[tensorboard\]'"):
        TrainOptions(tensorboard="logs").get_tensorboard_directory("model")
