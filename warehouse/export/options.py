"""Everything that decides an export's rows. A manifest stores it, and it can write its own command line."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction

from drivehouse.queries.errors import DrivehouseError
from drivehouse.queries.sqltext import expression

SOURCE_SPLIT = "source"
DEFAULT_SHARD_MB = 256.0
_SHARES_EXAMPLE = "train=0.8,val=0.1,test=0.1"
_SPLIT_NAME = re.compile(r"[A-Za-z0-9]\w{0,63}", re.ASCII)


@dataclass(frozen=True)
class ExportOptions:
    """Each field is the command's option of that name."""

    dataset: tuple[str, ...] = ()
    table: str | None = None  # samples, unless there is a query.
    query: str | None = None
    where: str | None = None
    columns: tuple[str, ...] = ()
    split: str | None = None  # None, "source", or shares such as "train=0.8,val=0.2".
    group_by: str | None = None  # scene_id, unless given.
    seed: int = 0
    balance: tuple[str, ...] = ()
    balance_all: bool = False
    cap: int | None = None
    weights: bool = False
    limit: int | None = None
    exclude: tuple[str, ...] = ()
    allow_held_out: bool = False
    images: bool = False
    y_right: bool = False
    shard_mb: float = DEFAULT_SHARD_MB

    def __post_init__(self) -> None:
        if self.table is not None and self.query is not None:
            raise DrivehouseError("Give --table or --query, not both.")
        for name in ("table", "query", "where", "group_by"):
            # An unset shell variable must not turn a filter into "everything".
            if (text := getattr(self, name)) is not None and not text.strip():
                raise DrivehouseError(f"{_flag(name)} is empty. Fill it in, or leave it out.")
        if re.search("[\ud800-\udfff]", self.command()):
            raise DrivehouseError("An option is not valid UTF-8. Type it again in a UTF-8 terminal.")
        if not self.shares and self.group_by:
            raise DrivehouseError(f"--group-by needs shares to deal the groups into: add --split {_SHARES_EXAMPLE}")
        for name in ("limit", "cap"):
            if (count := getattr(self, name)) is not None and count < 1:
                raise DrivehouseError(f"{_flag(name)} must be a whole number, 1 or more.")
        for name in ("balance_all", "cap", "weights"):
            if getattr(self, name) and not self.balance:
                raise DrivehouseError(f"{_flag(name)} needs --balance COLUMN.")
        if self.cap and self.weights:
            raise DrivehouseError("Give --cap or --weights, not both.")
        if not 0 < self.shard_mb < float("inf"):
            raise DrivehouseError("--shard-mb must be a number above 0.")

    @property
    def shares(self) -> dict[str, Fraction]:
        """Each requested split's share of the groups, in the order given; empty unless shares were given."""
        if self.split is None or self.split == SOURCE_SPLIT:
            return {}
        try:
            pairs = [(name.strip(), Fraction(share)) for name, share in (p.split("=") for p in self.split.split(","))]
        except (ValueError, ZeroDivisionError):
            raise DrivehouseError(
                f"--split must be `source` or shares such as {_SHARES_EXAMPLE}, not {self.split!r}."
            ) from None
        check_split_names(name for name, _ in pairs)
        total = float(sum(share for _, share in pairs))
        if any(not 0 < share <= 1 for _, share in pairs) or abs(total - 1) > 1e-9:
            raise DrivehouseError(f"The shares of --split must be above 0 and add up to 1, as in {_SHARES_EXAMPLE}.")
        return dict(pairs)

    def command(self, out: str = "OUT") -> str:
        """The command line that makes this export, quoted for a POSIX shell."""
        words = ["drivehouse", "export", f"./{out}" if out.startswith("-") else out]
        for field in fields(self):
            value = getattr(self, field.name)
            if value == field.default:
                continue
            if field.name in ("columns", "balance"):
                value = ",".join(value)
            for item in value if isinstance(value, tuple) else [value]:
                words += [_flag(field.name)] if item is True else [_flag(field.name), str(item)]
        return " ".join(map(shell_word, words))


def check_split_names(names: Iterable[str]) -> None:
    """A split is a folder on any file system, and a name that Hugging Face datasets must accept."""
    seen = set()
    for name in names:
        if not _SPLIT_NAME.fullmatch(name) or name.lower() == "all":
            raise DrivehouseError(
                f"A split cannot be named {name!r}: use letters, digits and _, and not the reserved word `all`."
            )
        if name.lower() in seen:
            raise DrivehouseError(f"Two splits are named {name!r}, or differ only in letter case.")
        seen.add(name.lower())


def column_names(values: Iterable[str]) -> tuple[str, ...]:
    """Each value is a name, or several with commas between."""
    return tuple(dict.fromkeys(name.strip() for value in values for name in value.split(",") if name.strip()))


def all_of(conditions: Sequence[str]) -> str | None:
    if len(conditions) > 1:
        return " AND ".join(expression(text, "--where") for text in conditions)
    return conditions[0] if conditions else None


def shell_word(text: str) -> str:
    """SQL is full of single quotes, so prefer double quotes wherever a shell leaves their contents alone."""
    quoted = shlex.quote(text)
    return f'"{text}"' if quoted != text and not re.search(r'["$`\\!]', text) else quoted


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
