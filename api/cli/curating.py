"""Commands that find frames and mark them."""

from typing import Any

import click

from drivehouse.cli.options import OneValueEach, format_option, map_option, with_warehouse
from drivehouse.cli.output import print_report
from drivehouse.house import Warehouse


@click.command(cls=OneValueEach)
@click.option("--dataset", required=True, help="The frame's dataset.")
@click.option("--scene", required=True, metavar="ID", help="Its scene_id.")
@click.option("--frame", type=int, metavar="N", help="Needed where the scene has several.")
@click.option("--in", "in_", multiple=True, metavar="DATASET", help="Search this one instead. Repeatable.")
@click.option("--limit", default=20, show_default=True, metavar="N", help="How many frames to list.")
@format_option
@with_warehouse
def similar(house: Warehouse, output_format: str | None, **options: Any) -> None:
    """List the frames of other scenes whose past and future lie nearest to one frame's.

    \b
    drivehouse similar --dataset mine --scene drive_7 --frame 12 --limit 50
    """
    print_report(house.similar(**options), output_format)


@click.command(cls=OneValueEach)
@click.argument("name")
@click.option("--dataset", required=True, help="The dataset whose frames to tag.")
@click.option("--where", multiple=True, metavar="SQL", help="A condition on the columns of samples. Repeatable.")
@click.option("--split", multiple=True, metavar="NAME", help="Only this split's frames. Repeatable.")
@click.option("--remove", is_flag=True, help="Take those frames out of the tag; without --where, drop the tag.")
@format_option
@with_warehouse
def tag(house: Warehouse, name: str, output_format: str | None, **options: Any) -> None:
    """Add the frames that meet a condition now to NAME, a boolean column of samples.

    \b
    drivehouse tag braking --dataset de_eval --where "max_deceleration > 2.5"
    """
    print_report(house.tag(name, **options), output_format)


@click.command(cls=OneValueEach)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--dataset", required=True, help="The dataset that the rows are about.")
@map_option
@format_option
@with_warehouse
def annotate(house: Warehouse, files: tuple[str, ...], output_format: str | None, **options: Any) -> None:
    """Add columns to samples, from rows of scene_id, optional frame, and your own fields. A blank changes nothing.

    \b
    drivehouse annotate weather.csv --dataset de_eval
    """
    print_report(house.annotate(files, **options), output_format)


@click.command(cls=OneValueEach)
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--dataset", default="counterfactual", show_default=True, help="The dataset whose hazards to correct.")
@format_option
@with_warehouse
def correct(house: Warehouse, files: tuple[str, ...], dataset: str, output_format: str | None) -> None:
    """Correct hazard categories, from rows of scene_id and category. A blank changes nothing, and `undo` undoes one.

    \b
    drivehouse correct categories.csv
    """
    print_report(house.correct(files, dataset=dataset), output_format)


COMMANDS = (similar, tag, annotate, correct)
