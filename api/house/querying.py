"""Methods that look at the data."""

from __future__ import annotations

from typing import TYPE_CHECKING

from drivehouse.house.base import Base
from drivehouse.queries.report import Report
from drivehouse.queries.sqltext import Parameters, quote_name

if TYPE_CHECKING:
    import duckdb
    import polars as pl
    from PIL import Image

    from drivehouse.warehouse.checking import CheckReport


class Querying(Base):
    def sql(self, query: str, parameters: Parameters = None) -> pl.DataFrame:
        """Run SQL, with values bound to its ? or $name parameters, and return the last statement's rows."""
        with self.session() as session, session.explaining_errors():
            rows: pl.DataFrame = session.relation(query, parameters).pl()
        return rows

    def scan(self, table: str) -> pl.LazyFrame:
        """A table or view as a Polars LazyFrame. A table is read straight from its Parquet files."""
        import polars as pl

        session = self.session()
        if paths := [self.store.root / file.path for file in session.snapshot.files(table)]:
            from drivehouse.warehouse.store.parquet import arrow_schema

            schema = pl.Schema(arrow_schema(table))
            return pl.scan_parquet(paths, glob=False, hive_partitioning=False, schema=schema, missing_columns="insert")
        with session.explaining_errors():
            view: pl.LazyFrame = session.relation(f"FROM {quote_name(table)}").pl(lazy=True)
        return view

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A DuckDB connection of your own, with every view and macro, fixed at the current snapshot."""
        session = self.session()
        with session.explaining_errors():
            session.define_all()
        session.connection.execute("SET python_enable_replacements = true")
        return session.connection

    def describe(self, name: str | None = None) -> Report:
        """List the datasets, tables, views and macros, or explain one of them."""
        from drivehouse.warehouse.describe import describe

        with self.session() as session:
            return describe(session, name)

    def image(self, dataset: str, reference: str) -> Image.Image | None:
        """The image that a row's `image` or `edited_image` names; None if it was not downloaded."""
        import io

        from PIL import Image

        from drivehouse.warehouse.media import ImageReader

        with ImageReader(self.store.located(self.store.snapshot().dataset(dataset).media_root)) as reader:
            data = reader.read(reference)
        return Image.open(io.BytesIO(data)) if data else None

    def check(self) -> CheckReport:
        """Run every data check. The result's `passed` is false where integrity is broken."""
        from drivehouse.warehouse.checking import check

        with self.session() as session:
            return check(session)

    def dashboard(self, *, port: int | None = None, open_browser: bool = True) -> None:
        """Serve the dashboard on this machine only, until interrupted."""
        from drivehouse.dashboards.launch import serve

        serve(self.store, port, open_browser)
