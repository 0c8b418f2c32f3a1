"""Checks a Python argument's type, so that a wrong one is the product's own error."""

from typing import Any

from drivehouse.queries.errors import DrivehouseError


def checked(name: str, value: Any, kind: Any) -> Any:
    """`value` as the type `kind`. NumPy's numbers, and numbers as text, count as numbers."""
    import msgspec

    try:
        return msgspec.convert(value.tolist() if hasattr(value, "tolist") else value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise DrivehouseError(f"{name}={value!r:.80}: {error}.") from None
