"""drivehouse: a columnar analytics warehouse for autonomous-driving datasets.

>>> import drivehouse
>>> house = drivehouse.open("lake")
>>> house.sql("FROM class_counts")
"""

import importlib
import os
from typing import Any

from drivehouse.house import Warehouse
from drivehouse.queries.errors import DrivehouseError, InputError
from drivehouse.queries.report import Report

__all__ = ["DrivehouseError", "InputError", "Report", "Warehouse", "open"]


def open(folder: str | os.PathLike[str] | None = None, *, quiet: bool = False) -> Warehouse:
    """The warehouse in `folder`, else in $DRIVEHOUSE_DIR, else in ./lake. Only a write creates it.

    Notes about writes go to standard error unless `quiet`.
    """
    return Warehouse(folder, quiet=quiet)


def __getattr__(name: str) -> Any:
    if name == "udf":  # It loads Polars, which a command line rarely needs.
        return importlib.import_module("drivehouse.udf")
    raise AttributeError(f"module 'drivehouse' has no attribute {name!r}")
