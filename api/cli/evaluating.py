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
from drivehouse.cli.submitting import submitting_options
from drivehouse.house import Warehouse
from drivehouse.queries.labels import CROSSING_TRUTHS


def _repeatable(name: str, metavar: str, meaning: str) -> Command:
    return click.option(name, multiple=True, metavar=metavar, help=f"{meaning} Repeatable.")


def _listable(name: str, metavar: str, meaning: str, kind: "click.ParamType[Any]" = click.STRING) -> Command:
    """For values that never hold a comma."""

    def split(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[object]:
        return [kind.convert(part.strip(), option, context) for each in values for part in each.split(",")]

    return click.option(name, multiple=True, metavar=metavar, callback=split, help=f"{meaning} Repeatable, or A,B.")


def _selection_options(command: Command) -> Command:
    options = (
        click.option("--truth", type=click.Choice(CROSSING_TRUTHS), help="For crossing. Default: each file's own."),
        _repeatable("--split", "NAME", "Default: each split that a model answered. Splits are never pooled."),
        _repeatable("--where", "SQL", "Keep the frames whose row of samples meets this; conditions add up."),
        click.option("--hard", is_flag=True, help="Keep the frames whose difficulty is hard."),
        _repeatable("--by", "COLUMN", "Slice by a column of samples, or an expression of them; slices cross."),
        _listable("--metric", "NAME", "The first ranks. `drivehouse describe metrics` lists those of paths."),
        _listable("--horizon", "S", "Seconds to score, with rows for each. Default: the nominal.", click.FLOAT),
        click.option("--k", type=int, metavar="N", help="Keep each frame's N most probable modes."),
        click.option("--common", is_flag=True, help="Keep the frames that every model answered."),
        _listable("--group", "FIELD", "Make one row of the runs that share this field of theirs, such as method."),
        click.option("--best", metavar="FIELD", help="Keep each run's best checkpoint, such as by step, on --best-on."),
        click.option("--best-on", metavar="NAME", help="The split, or other dataset, to choose on. Default: val."),
        show_option,
        format_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def _stored_options(command: Command) -> Command:
    datasets = click.option("--dataset", multiple=True, required=True, help="Repeatable; datasets are never pooled.")
    models = _repeatable("--model", "PATTERN", "Keep the models whose names match, such as 'ours/*'.")
    stored: Command = datasets(task_option(models(_selection_options(command))))
    return stored


_against_option = click.option("--against", metavar="MODEL", help="Test every row against this model or group.")


@click.command(cls=OneValueEach)
@_stored_options
@_against_option
@with_warehouse
def leaderboard(house: Warehouse, show: str | None, output_format: str | None, **options: Any) -> None:
    """Rank the models of a task within each split, over all frames of the truth, with 95% intervals.

    \b
    drivehouse leaderboard --dataset de_eval --dataset us_eval
    drivehouse leaderboard --dataset psi --task crossing
    drivehouse leaderboard --dataset experiment --best step --group method --format latex
    """
    print_report(house.leaderboard(**options), output_format, show)


@click.command(cls=OneValueEach)
@click.argument("a")
@click.argument("b")
@_stored_options
@with_warehouse
def compare(house: Warehouse, a: str, b: str, show: str | None, output_format: str | None, **options: Any) -> None:
    """Say whether model A is better than B, by how much, and where.

    \b
    drivehouse compare synthetic_planner constant_velocity --dataset de_eval
    drivehouse compare synthetic_large synthetic_small --dataset experiment --group method --best step
    """
    print_report(house.compare(a, b, **options), output_format, show)


@click.command(cls=OneValueEach)
@submitting_options
@_repeatable("--beside", "PATTERN", "List only these other models. Default: all.")
@_selection_options
@_against_option
@with_warehouse
def score(
    house: Warehouse, sources: tuple[str, ...], show: str | None, output_format: str | None, **options: Any
) -> None:
    """Print the leaderboard as it would be after `submit`, and write nothing.

    \b
    drivehouse score out.jsonl --dataset de_eval --rate 10 --against constant_velocity
    """
    print_report(house.score(sources, **options), output_format, show)


COMMANDS = (leaderboard, compare, score)
