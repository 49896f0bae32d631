"""Dataclasses to JSON and named arrays, and back. Only annotated types are ever built."""

import dataclasses
import types
import typing
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np

from gesturec.errors import InputError

_field_types = cache(typing.get_type_hints)


def encode(value: Any, arrays: dict[str, np.ndarray], path: str) -> Any:
    """The JSON form of `value`. Arrays move into `arrays` and leave their names behind."""
    if isinstance(value, np.ndarray):
        arrays[path] = np.ascontiguousarray(value)
        return path
    if isinstance(value, np.generic):
        return value.item()
    if dataclasses.is_dataclass(value):
        members = {
            field.name: encode(getattr(value, field.name), arrays, f"{path}.{field.name}")
            for field in dataclasses.fields(value)
        }
        return {"type": type(value).__name__, **members}
    if isinstance(value, tuple | list):
        return [encode(item, arrays, f"{path}.{index}") for index, item in enumerate(value)]
    return value


def decode(expected: Any, stored: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Rebuild a value of type `expected`. A field that is not stored takes its default."""
    origin, arguments = typing.get_origin(expected), typing.get_args(expected)
    if origin in (types.UnionType, typing.Union):
        if stored is None and types.NoneType in arguments:
            return None
        name = stored.get("type") if isinstance(stored, dict) else None
        named = (option for option in arguments if getattr(option, "__name__", "") == name)
        return decode(next(named, arguments[0]), stored, arrays)
    if origin is Literal:
        if stored in arguments:
            return stored
    elif origin in (tuple, Sequence):
        if isinstance(stored, list):
            repeated = origin is Sequence or arguments[-1] is Ellipsis
            kinds = [arguments[0]] * len(stored) if repeated else arguments
            if len(kinds) == len(stored):
                return tuple(decode(*pair, arrays) for pair in zip(kinds, stored, strict=True))
    elif expected is np.ndarray:
        if isinstance(stored, str) and stored in arrays:
            return arrays[stored]
    elif dataclasses.is_dataclass(expected) and isinstance(expected, type):
        if isinstance(stored, dict) and stored.get("type") == expected.__name__:
            return _decode_dataclass(expected, stored, arrays)
    elif type(stored) is expected or (expected is float and type(stored) is int):
        return stored
    raise InputError(f"{stored!r:.60} is not a valid {getattr(expected, '__name__', 'value')}")


def _decode_dataclass(kind: type, stored: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Any:
    hints = _field_types(kind)
    try:
        names = stored.keys() - {"type"}
        return kind(**{name: decode(hints[name], stored[name], arrays) for name in names})
    except (KeyError, TypeError) as error:
        raise InputError(f"{kind.__name__} has a missing or unknown field ({error})") from error
