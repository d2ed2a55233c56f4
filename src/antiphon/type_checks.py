"""Checks the arguments of the public API against their annotations at run time."""

import functools
import inspect
import numbers
import os
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin, get_type_hints

from antiphon.errors import AntiphonError

# Annotations that accept a wider type, so that NumPy scalars and other path classes pass.
_ABSTRACT_TYPES: dict[type, type] = {int: numbers.Integral, float: numbers.Real, Path: os.PathLike}


def check_argument_types[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Decorate `function` to raise `AntiphonError` for arguments that do not match its signature.

    A `list`, `tuple` or `Sequence` annotation accepts any collection except a string or a mapping.
    Elements are checked too, but an iterator is never consumed. Annotations are resolved on the
    first call, so they must not use names that are imported only under `TYPE_CHECKING`.
    """
    function_name = function.__qualname__.removesuffix(".__init__")

    @functools.cache
    def inspect_function() -> tuple[inspect.Signature, dict[str, Any]]:
        return inspect.signature(function), get_type_hints(function)

    @functools.wraps(function)
    def call_function(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        signature, annotations = inspect_function()
        try:
            arguments = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise AntiphonError(f"{function_name}(): {error}.") from None
        for name, value in arguments.items():
            parameter = signature.parameters[name]
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if mismatch := _find_mismatch(value, annotations.get(name, Any)):
                subscript, actual, expected = mismatch
                raise AntiphonError(
                    f"{function_name}(): {name}{subscript} must be {_format_type(expected)}, "
                    f"but got {reprlib.repr(actual)} ({type(actual).__name__})."
                )
        return function(*args, **kwargs)

    return call_function


def _find_mismatch(value: object, expected: Any) -> tuple[str, object, Any] | None:
    """Return the subscript, value and expected type of the first mismatch in `value`, if any.

    The subscript is "" for `value` itself, and for example "[2][0]" for a nested element.
    """
    if type(value) is expected or expected is Any:
        return None
    if isinstance(expected, TypeAliasType):
        return _find_mismatch(value, expected.__value__)
    origin, parameters = get_origin(expected) or expected, get_args(expected)
    mismatch = "", value, expected
    if origin in (Union, UnionType):
        mismatches = [_find_mismatch(value, member) for member in parameters]
        if None in mismatches:
            return None
        return next((nested for nested in mismatches if nested and nested[0]), mismatch)
    if origin is Literal:
        return None if isinstance(value, str | int) and value in parameters else mismatch
    if not isinstance(origin, type):  # a type variable
        return None
    if not _is_instance(value, origin, parameters):
        return mismatch
    for key, element, element_type in _iterate_elements(value, origin, parameters):
        if nested := _find_mismatch(element, element_type):
            return f"[{key!r}]{nested[0]}", nested[1], nested[2]
    return None


def _is_instance(value: object, origin: type, parameters: tuple[Any, ...]) -> bool:
    if origin in (int, float) and isinstance(value, bool):
        return False
    if not parameters or not issubclass(origin, Iterable) or issubclass(origin, Mapping):
        return isinstance(value, _ABSTRACT_TYPES.get(origin, origin))
    # Iterating over these yields characters or keys, which is never what the caller intended.
    if isinstance(value, str | bytes | Mapping):
        return False
    if origin is tuple and ... not in parameters:
        return isinstance(value, Collection) and len(value) == len(parameters)
    return isinstance(value, Collection if issubclass(origin, Collection) else origin)


def _iterate_elements(
    value: object, origin: type, parameters: tuple[Any, ...]
) -> Iterator[tuple[object, object, Any]]:
    """Yield the index or key, the value and the expected type of each element of `value`."""
    if not parameters or not issubclass(origin, Iterable) or not isinstance(value, Collection):
        return
    if isinstance(value, Mapping):
        for key, element in value.items():
            yield key, key, parameters[0]
            yield key, element, parameters[-1]
    else:
        is_record = origin is tuple and ... not in parameters
        for index, element in enumerate(value):
            yield index, element, parameters[index if is_record else 0]


def _format_type(annotation: Any) -> str:
    """Format `annotation` without module prefixes, such as `Sequence[str] | None`."""
    return re.sub(r"\b(\w+\.)+(?=\w)", "", inspect.formatannotation(annotation))
