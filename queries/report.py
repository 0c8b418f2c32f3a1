"""What a leaderboard, a comparison or a check returns: rows, further tables, and the notes to read them by."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from drivehouse.queries.errors import unknown_name
from drivehouse.queries.sqltext import Row

if TYPE_CHECKING:
    import polars

SYNTHETIC_NOTE = "SYNTHETIC data: these figures say nothing about the real datasets."


@dataclass(frozen=True, repr=False)
class Report:
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    sections: dict[str, list[Row]] = field(default_factory=dict)

    def section(self, name: str | None) -> list[Row]:
        """The rows of a further table, or the main rows for None."""
        if name is not None and str(name) not in self.sections:
            raise unknown_name("section in this report", str(name), self.sections)
        return self.rows if name is None else self.sections[name]

    def pl(self, section: str | None = None) -> "polars.DataFrame":
        """The main rows, or a section's, as a Polars data frame."""
        import polars

        return polars.DataFrame(self.section(section), infer_schema_length=None)

    def __str__(self) -> str:
        import polars

        with polars.Config(tbl_rows=100, tbl_cols=-1, tbl_width_chars=-1, fmt_str_lengths=80):
            tables = [str(self.pl()), *(f"{name}\n{self.pl(name)}" for name in self.sections)]
        return "\n".join([*tables, *self.notes])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from html import escape

        sections = (f"<h4>{escape(name)}</h4>{self.pl(name)._repr_html_()}" for name in self.sections)
        return "".join([self.pl()._repr_html_(), *sections, *(f"<p>{escape(note)}</p>" for note in self.notes)])
