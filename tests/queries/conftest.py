import polars as pl
import pytest

import drivehouse
from drivehouse import udf

PATH = pl.Struct(dict.fromkeys(("t", "x", "y"), pl.List(pl.Float64)))


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    return drivehouse.open(tmp_path_factory.mktemp("empty")).connect()


@pytest.fixture(scope="module", params=["sql", "polars"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def apply(engine, connection):
    """apply("ade", preds, truths, horizon=1) computes one macro over columns of paths, on each engine."""

    def run(name, *columns, **options):
        names = [f"p{position}" for position in range(len(columns))]
        frame = pl.DataFrame(dict(zip(names, columns, strict=True)), schema=dict.fromkeys(names, PATH))
        if engine == "polars":
            return frame.select(getattr(udf, name)(*names, **options)).to_series().to_list()
        connection.register("given", frame.to_arrow())
        arguments = [*names, *(f"{key} := {'NULL' if value is None else value}" for key, value in options.items())]
        return [row[0] for row in connection.sql(f"SELECT {name}({', '.join(arguments)}) FROM given").fetchall()]

    return run
