"""Commands that score models."""

from typing import Any

import click

from drivehouse.cli.options import (
    Command,
    OneValueEach,
    format_option,
    show_option,
    task_option,
    with_warehouse,
)
from drivehouse.cli.output import print_report
from drivehouse.house import Warehouse
from drivehouse.queries.labels import CROSSING_TRUTHS


def _repeatable(name: str, metavar: str, meaning: str, kind: type = str) -> Command:
    return click.option(name, multiple=True, type=kind, metavar=metavar, help=f"{meaning} Repeatable.")


def _selection_options(command: Command) -> Command:
    options = (
        click.option("--dataset", multiple=True, required=True, help="Repeatable; datasets are never pooled."),
        task_option,
        click.option("--truth", type=click.Choice(CROSSING_TRUTHS), help="For crossing. Default: each file's own."),
        _repeatable("--split", "NAME", "Default: each split that a model answered. Splits are never pooled."),
        _repeatable("--where", "SQL", "Keep the frames whose row of samples meets this; conditions add up."),
        click.option("--hard", is_flag=True, help="Keep the frames whose difficulty is hard."),
        _repeatable("--by", "COLUMN", "Slice by a column of samples, or an expression of them; slices cross."),
        _repeatable("--metric", "NAME", "The first ranks. `drivehouse describe metrics` lists those of paths."),
        _repeatable("--horizon", "S", "Seconds to score, with rows for each. Default: the dataset's nominal.", float),
        click.option("--k", type=int, metavar="N", help="Keep each frame's N most probable modes."),
        click.option("--common", is_flag=True, help="Keep the frames that every model answered."),
        show_option,
        format_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command(cls=OneValueEach)
@_selection_options
@with_warehouse
def leaderboard(house: Warehouse, show: str | None, output_format: str | None, **options: Any) -> None:
    """Rank the models of a task within each split, over all frames of the truth, with 95% intervals.

    \b
    drivehouse leaderboard --dataset de_eval --dataset us_eval
    drivehouse leaderboard --dataset psi --task crossing
    """
    print_report(house.leaderboard(**options), output_format, show)


@click.command(cls=OneValueEach)
@click.argument("a")
@click.argument("b")
@_selection_options
@with_warehouse
def compare(house: Warehouse, a: str, b: str, show: str | None, output_format: str | None, **options: Any) -> None:
    """Say whether model A is better than B, by how much, and where.

    \b
    drivehouse compare synthetic_planner constant_velocity --dataset de_eval
    """
    print_report(house.compare(a, b, **options), output_format, show)


COMMANDS = (leaderboard, compare)
