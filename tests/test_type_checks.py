import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, Literal

import numpy as np
import pytest

from antiphon.errors import AntiphonError
from antiphon.type_checks import check_argument_types

type Languages = tuple[str, str]


def call_with_annotation(annotation, value):
    def identity(value):
        return value

    identity.__qualname__, identity.__annotations__ = "identity", {"value": annotation}
    return check_argument_types(identity)(value)


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (int, np.int64(5)),
        (float, 1),
        (float, np.float32(0.5)),
        (int | None, None),
        (str | Path, PurePath("model")),
        (Literal["int8", "float32"] | None, "int8"),
        (Sequence[str], ("a", "b")),
        (Sequence[str], np.array(["a", "b"])),
        (Languages, ["ja", "en"]),
        (tuple[int, ...], (1, 2, 3)),
        (Iterable[tuple[str, str]], {"a": "b"}.items()),
        (Mapping[str, float], {"L2R": 1}),
        (Callable[[list[str]], list[str]], sorted),
        (Any, object()),
    ],
)
def test_matching_value_is_passed_unchanged(annotation, value):
    assert call_with_annotation(annotation, value) is value


@pytest.mark.parametrize(
    ("annotation", "value", "message"),
    [
        (int | None, "5", "value must be int | None, but got '5' (str)"),
        (int, True, "value must be int, but got True (bool)"),
        (int, 2.0, "value must be int, but got 2.0 (float)"),
        (bool, "no", "value must be bool, but got 'no' (str)"),
        (str | Path, None, "value must be str | Path, but got None (NoneType)"),
        (Literal["int8"], "int4", "value must be Literal['int8'], but got 'int4' (str)"),
        (Sequence[str], "Hi", "value must be Sequence[str], but got 'Hi' (str)"),
        (Sequence[str] | None, ["Hi", 3], "value[1] must be str, but got 3 (int)"),
        (Sequence[Sequence[str]], ["Hi"], "value[0] must be Sequence[str], but got 'Hi' (str)"),
        (Languages, "ja", "value must be tuple[str, str], but got 'ja' (str)"),
        (Languages, ["ja"], "value must be tuple[str, str], but got ['ja'] (list)"),
        (Iterable[Languages], [("a", None)], "value[0][1] must be str, but got None (NoneType)"),
        (Mapping[str, float], {"L2R": "1"}, "value['L2R'] must be float, but got '1' (str)"),
        (Callable[[], str], "f", "value must be Callable[[], str], but got 'f' (str)"),
    ],
)
def test_mismatch_names_parameter_expected_type_and_value(annotation, value, message):
    with pytest.raises(AntiphonError) as error:
        call_with_annotation(annotation, value)
    assert str(error.value) == f"identity(): {message}."


def test_iterator_is_not_consumed():
    assert list(call_with_annotation(Iterable[str], iter(["a", "b"]))) == ["a", "b"]


def test_large_value_is_abbreviated():
    with pytest.raises(AntiphonError) as error:
        call_with_annotation(int, ["word " * 1000] * 1000)
    assert len(str(error.value)) < 300


def test_method_keeps_its_signature_and_rejects_unknown_keywords():
    class Decoder:
        @check_argument_types
        def __init__(self, *, beam: int = 5):
            self.beam = beam

    assert Decoder(beam=2).beam == 2
    assert str(inspect.signature(Decoder)) == "(*, beam: int = 5)"
    with pytest.raises(AntiphonError, match=r"Decoder\(\): .*unexpected keyword argument 'beams'"):
        Decoder(beams=2)
