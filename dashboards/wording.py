"""Words that pages share: counts, long names, and the command line's messages in a page's terms."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from drivehouse.queries.errors import DrivehouseError


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(names: Iterable[str], most: int) -> dict[str, str]:
    """Without their middles, since names of checkpoints and routes differ at the end. No two become alike."""
    head = most // 3
    cut = {name: name if len(name) <= most else f"{name[:head]}…{name[head + 1 - most :]}" for name in names}
    uses = Counter(cut.values())
    return {name: short if uses[short] == 1 else name for name, short in cut.items()}


def with_controls(message: str, controls: Mapping[str, str]) -> str:
    """`controls` has the page's words for each of the command's."""
    flags = "|".join(map(re.escape, sorted(controls, key=len, reverse=True)))
    return re.sub(rf"(?<![\w-])({flags})(?![\w-])", lambda found: controls[found[0]], message)


@contextmanager
def naming_controls(controls: Mapping[str, str]) -> Iterator[None]:
    try:
        yield
    except DrivehouseError as error:
        raise type(error)(with_controls(str(error), controls)) from None
