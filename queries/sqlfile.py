"""Reads what a .sql file says about itself: its opening comment, and the relations and macros that it uses."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile

import duckdb

_COLUMN_NOTE = re.compile(r"--   (\w+): (.*)")
_SETTING = re.compile(r"-- (level|applies): (.*)")


@dataclass(frozen=True)
class Header:
    """The opening comment. `--   share: Fraction of ...` describes a column, and `-- level: failed` is a setting."""

    text: str
    description: str
    column_notes: dict[str, str]
    settings: dict[str, str]

    @classmethod
    def of(cls, sql: str) -> "Header":
        lines = list(takewhile(lambda line: line.startswith("--"), sql.strip().splitlines()))
        notes, settings = (
            {found[1]: found[2] for found in map(pattern.match, lines) if found} for pattern in (_COLUMN_NOTE, _SETTING)
        )
        prose = (line[2:].strip() for line in lines if not (_COLUMN_NOTE.match(line) or _SETTING.match(line)))
        return cls("\n".join(lines), " ".join(prose), notes, settings)


def tokens_of(sql: str) -> list[tuple[str, duckdb.token_type]]:
    """By DuckDB's own lexer, without the comments."""
    data, comment = sql.encode(), duckdb.token_type.comment  # Positions count bytes.
    bounds = pairwise([*duckdb.tokenize(sql), (len(data), comment)])
    return [(data[start:end].decode().strip(), kind) for (start, kind), (end, _) in bounds if kind != comment]


def used_names(sql: str) -> list[str]:
    """What `sql` reads from, calls, or names in quotes as a call's first argument, by DuckDB's own lexer.

    Its parser would be surer, but gives a syntax tree only for SELECT.
    """
    words = [text.lower() for text, _ in tokens_of(sql)]
    return [
        word.strip("'\"")
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False)
        if before in ("from", "join") or after == "(" or (before == "(" and word.startswith("'"))
    ]
