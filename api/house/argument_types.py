"""Holds Python arguments to their annotations, so that a wrong one is the product's own error."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import wraps
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

from drivehouse.queries.errors import DrivehouseError, unknown_name

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_WORDS: dict[Any, str] = {
    str: "text",
    int: "one whole number",
    float: "a number",
    bool: "True or False",
    NoneType: "None",
    os.PathLike: "a path",
    Callable: "a function",
    Sequence: "a list",
    Sequence[str]: "text, or a list of it",
    Sequence[float]: "numbers",
    Mapping: "a dict",
}


def plain(value: Any) -> Any:
    """The Python values of an array or a scalar from NumPy, pandas or Polars."""
    convert = getattr(value, "tolist", None) or getattr(value, "to_list", None)
    return convert() if convert else value


def with_checked_arguments(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """None stands for an argument's default."""

    @wraps(method)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        signature = inspect.signature(method)
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError as error:
            names = list(signature.parameters)[1:]
            for name in keywords.keys() - names:
                raise unknown_name(f"argument of {method.__name__}()", name, names) from None
            raise DrivehouseError(f"{method.__name__}(): {error}. It takes {', '.join(names) or 'none'}.") from None
        for name, value in bound.arguments.items():
            parameter = signature.parameters[name]
            if value is None and parameter.default is not parameter.empty:
                bound.arguments[name] = parameter.default
            else:
                kind = parameter.annotation
                kind = eval(kind, method.__globals__) if isinstance(kind, str) else kind
                bound.arguments[name] = checked(name, value, kind)
        return method(*bound.args, **bound.kwargs)

    return call


def checked(name: str, value: Any, kind: Any) -> Any:
    """`value` as the type `kind`. Any collection counts as a list; NumPy's numbers, and numbers as text, as numbers."""
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    if not all((get_origin(option) or option) in (*_WORDS, Literal) for option in options):
        return value
    given = plain(value)
    if isinstance(given, str) and os.PathLike[str] not in options and given.encode(errors="replace").decode() != given:
        raise DrivehouseError(f"{name} is not valid UTF-8: {given!a:.80}.")
    for option in sorted(options, key=lambda option: option is not type(given)):
        with suppress(TypeError, ValueError, OverflowError):
            return _converted(name, given, option)
    in_lists = [get_args(option)[0] for option in options if get_origin(option) is Sequence]
    named = (option for option in options if option is not NoneType and option not in in_lists)
    verb = "takes" if float in in_lists else "must be"
    raise DrivehouseError(f"{name} {verb} {' or '.join(map(_in_words, named))}, not {value!r:.80}.")


def _in_words(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return " or ".join(map(repr, get_args(kind)))
    return _WORDS.get(kind) or _WORDS[get_origin(kind)]


def _converted(name: str, value: Any, kind: Any) -> Any:
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if origin is Sequence and isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return tuple(checked(f"Each of {name}", each, inner[0]) for each in value)
    if origin is Mapping and isinstance(value, Mapping):
        return {
            checked(f"A key of {name}", k, inner[0]): checked(f"{name}[{k!r}]", v, inner[1]) for k, v in value.items()
        }
    if origin is bool and value in (0, 1):
        return bool(value)
    if origin is float and not isinstance(value, bool):
        return value if isinstance(value, int) and float(value) == value else float(value)
    if origin is int and not isinstance(value, bool) and (isinstance(value, str) or int(value) == value):
        return int(value)
    if origin is Literal and value in inner:
        return value
    if origin in (str, NoneType, os.PathLike, Callable) and isinstance(value, origin):
        return value
    raise TypeError
