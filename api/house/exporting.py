"""The method that takes data out."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from drivehouse.house.argument_types import checked, checked_path, checked_texts
from drivehouse.house.base import Base, PathLike
from drivehouse.queries.report import Report
from drivehouse.warehouse.store.folder import resolved


class Exporting(Base):
    def export(
        self,
        out: PathLike,
        dataset: str | Sequence[str] = (),
        *,
        table: str | None = None,
        query: str | None = None,
        where: str | Sequence[str] | None = None,
        columns: str | Sequence[str] = (),
        split: str | Sequence[str] | Mapping[str, float] | None = None,
        group_by: str | None = None,
        seed: int = 0,
        balance: str | Sequence[str] = (),
        balance_all: bool = False,
        limit: int | None = None,
        exclude: PathLike | Sequence[PathLike] = (),
        allow_held_out: bool = False,
        images: bool = False,
        y_right: bool = False,
        shard_mb: float = 256.0,
        from_manifest: PathLike | None = None,
        dry_run: bool = False,
        overwrite: bool = False,
    ) -> Report:
        """Write filtered Parquet splits to the folder `out`. Returns their counts, and the section `classes`."""
        from drivehouse.warehouse.export.options import ExportOptions, all_of, column_names
        from drivehouse.warehouse.export.runner import export

        if isinstance(split, Mapping):
            split = ",".join(f"{name}={share}" for name, share in split.items())
        excluded = [exclude] if isinstance(exclude, str | os.PathLike) else checked("exclude", exclude, list | None)
        options = ExportOptions(
            dataset=checked_texts("dataset", dataset),
            table=checked("table", table, str | None),
            query=checked("query", query, str | None),
            where=all_of(checked_texts("where", where)),
            columns=column_names(checked_texts("columns", columns)),
            split=",".join(shares) if (shares := checked_texts("split", split)) else None,
            group_by=checked("group_by", group_by, str | None),
            seed=checked("seed", seed, int),
            balance=column_names(checked_texts("balance", balance)),
            balance_all=checked("balance_all", balance_all, bool),
            limit=checked("limit", limit, int | None),
            exclude=tuple(
                name if isinstance(name, str) else str(resolved(checked_path("exclude", name)))
                for name in excluded or ()
            ),
            allow_held_out=checked("allow_held_out", allow_held_out, bool),
            images=checked("images", images, bool),
            y_right=checked("y_right", y_right, bool),
            shard_mb=checked("shard_mb", shard_mb, float),
        )
        folder = checked_path("out", out)
        manifest = None if from_manifest is None else checked_path("from_manifest", from_manifest)
        with self.session() as session:
            return export(session, folder, options, from_manifest=manifest, dry_run=dry_run, overwrite=overwrite)
