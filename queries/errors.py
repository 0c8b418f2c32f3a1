"""The product's own errors: each message names the cause and, where there is one, the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class DrivehouseError(Exception):
    """A mistake that the user can mend. The command line prints it without a traceback."""


class InputError(DrivehouseError):
    """A fault in an input file, at a line where the format has lines."""

    def __init__(self, file: object, reason: str, line: int | None = None) -> None:
        super().__init__(str(file), reason, line)
        self.file, self.reason, self.line = str(file), reason, line

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{place}: {self.reason}"


class OutsideSourceError(DrivehouseError):
    """A path in a source's files that leads out of the source."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> DrivehouseError:
    """Build the error for a mistyped name, with the nearest match and the names that exist."""
    import difflib

    names = sorted(set(known))
    nearest = difflib.get_close_matches(name, names, n=1)
    suggestion = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listing = f" Known: {', '.join(names)}." if names else " There are none yet."
    return DrivehouseError(f"No {kind} named '{name}'.{suggestion}{listing}")


@contextmanager
def explaining_os_errors(place: object) -> Iterator[None]:
    """A full disk or a read-only folder is the user's to mend. `place` stands in where no file is named."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DrivehouseError(f"{error.filename or place}: {error.strerror or error}.") from error
