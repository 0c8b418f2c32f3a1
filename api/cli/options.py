"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from drivehouse.cli.output import note
from drivehouse.house import Warehouse
from drivehouse.queries.labels import TASKS

Command = Callable[..., Any]

warehouse_option = click.option(
    "-w", "--warehouse", metavar="DIR", help="The warehouse's folder. Default: $DRIVEHOUSE_DIR, else ./lake."
)
format_option = click.option(
    "--format", "output_format", type=click.Choice(["table", "csv", "json"]), help="Default: table."
)
show_option = click.option("--show", metavar="SECTION", help="Print only this section of the report.")
task_option = click.option("--task", type=click.Choice(TASKS), help="Default: what the submitted data holds.")
rate_option = click.option(
    "--rate",
    type=float,
    metavar="HZ",
    help="Points per second, for rows without times; the first is at 1/HZ.",
)
y_right_option = click.option("--y-right", is_flag=True, help="The file's y points right: convert it to y left.")


def _parse_renames(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [pair.partition("=") for value in values for pair in value.split(",")]
    if not all(ours.strip() and theirs for ours, _, theirs in pairs):
        raise click.BadParameter("expected FIELD=THEIRS, such as waypoints=pred_xyz")
    return {ours.strip(): theirs for ours, _, theirs in pairs}


map_option = click.option(
    "--map",
    multiple=True,
    metavar="FIELD=THEIRS",
    callback=_parse_renames,
    help="Your name for a field. Repeatable.",
)


def with_warehouse(command: Command) -> Command:
    """Give a command -w, which may also stand before its name, and pass it the warehouse first."""

    @warehouse_option
    @wraps(command)
    def run(warehouse: str | None, **options: Any) -> Any:
        house = Warehouse(warehouse or click.get_current_context().find_root().params.get("warehouse"))
        house.notify = note
        return command(house, **options)

    return run
