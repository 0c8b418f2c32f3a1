"""Commands that look after the warehouse."""

from typing import Literal

import click

from drivehouse.cli.options import OneValueEach, format_option, with_warehouse
from drivehouse.cli.output import note, print_report
from drivehouse.house import Warehouse


@click.command(cls=OneValueEach)
@format_option
@with_warehouse
def history(house: Warehouse, output_format: str | None) -> None:
    """List the snapshots that can be restored.

    \b
    drivehouse history
    """
    print_report(house.history(), output_format)


@click.command(cls=OneValueEach)
@click.argument("snapshot", type=int, metavar="N")
@with_warehouse
def restore(house: Warehouse, snapshot: int) -> None:
    """Make the contents of snapshot N current again, as a new snapshot.

    \b
    drivehouse restore 1
    """
    note(f"Snapshot {house.restore(snapshot)} now holds what snapshot {snapshot} held.")


@click.command(cls=OneValueEach)
@click.argument("name")
@click.option(
    "--kind",
    type=click.Choice(["dataset", "model", "column", "saved"]),
    help="Needed where NAME is several, or is a pattern of anything but models.",
)
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@with_warehouse
def drop(
    house: Warehouse, name: str, kind: Literal["dataset", "model", "column", "saved"] | None, dry_run: bool
) -> None:
    """Drop a model or those that match a pattern, a dataset with its models, a column, or a saved view or macro.

    \b
    drivehouse drop synthetic_quitter
    drivehouse drop "*/1000" --dry-run
    """
    number = house.drop(name, kind=kind, dry_run=dry_run)
    if not dry_run:
        note(f"Dropped {name}. `drivehouse restore {number - 1}` undoes it.")


@click.command(cls=OneValueEach)
@click.option("--keep-hours", default=168.0, show_default=True, help="Spare snapshots superseded this recently.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@with_warehouse
def vacuum(house: Warehouse, keep_hours: float, dry_run: bool) -> None:
    """Remove old snapshots, and the data files that no kept snapshot needs.

    \b
    drivehouse vacuum --dry-run
    """
    removed = house.vacuum(keep_hours=keep_hours, dry_run=dry_run)
    note(
        f"{'Would remove' if dry_run else 'Removed'} {removed.snapshots} snapshots and {removed.files} files "
        f"({removed.size_bytes / 1e6:,.1f} MB). Snapshots superseded in the last {keep_hours:g} hours are kept."
    )


@click.command(cls=OneValueEach)
@with_warehouse
def catalog(house: Warehouse) -> None:
    """Rebuild catalog.duckdb for stock DuckDB clients, as is needed after a move, and print its path.

    \b
    drivehouse catalog
    """
    click.echo(house.catalog())


COMMANDS = (history, restore, drop, vacuum, catalog)
