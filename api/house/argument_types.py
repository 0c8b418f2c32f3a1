"""Checks a Python argument's type, so that a wrong one is the product's own error."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from drivehouse.queries.errors import DrivehouseError


def checked(name: str, value: Any, kind: Any) -> Any:
    """`value` as the type `kind`. NumPy's numbers, and numbers as text, count as numbers."""
    import msgspec

    try:
        return msgspec.convert(value.tolist() if hasattr(value, "tolist") else value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise DrivehouseError(f"{name}={value!r:.80}: {error}.") from None


def checked_texts(name: str, value: Any) -> tuple[str, ...]:
    """One text, several, or None for none. Each is kept once."""
    several = list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) else value
    texts = checked(name, several, str | list[str] | None)
    return (texts,) if isinstance(texts, str) else tuple(dict.fromkeys(texts or ()))


def checked_path(name: str, value: Any) -> Path:
    return Path(checked(name, os.fspath(value) if isinstance(value, os.PathLike) else value, str))
