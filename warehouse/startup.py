"""Saves start-up time in the processes that are ours alone: the command line and its workers."""

import sys
from importlib.abc import MetaPathFinder


class _NoPandas(MetaPathFinder):
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError("No module named 'pandas'", name=fullname)


def hide_pandas() -> None:
    """Arrow imports pandas wherever it is installed, only to ask whether a list is a Series. That takes 0.3 s."""
    sys.meta_path.insert(0, _NoPandas())
