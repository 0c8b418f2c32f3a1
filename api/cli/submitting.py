"""Commands that add a model's output, or corrections, to a dataset."""

from typing import Any

import click

from drivehouse.cli.options import (
    format_option,
    map_option,
    rate_option,
    task_option,
    with_warehouse,
    y_right_option,
)
from drivehouse.cli.output import print_report
from drivehouse.house import Warehouse


@click.command()
@click.argument("file")
@click.option("--model", required=True, help="The model's name.")
@click.option("--dataset", required=True, help="The dataset that it was run on.")
@rate_option
@map_option
@click.option("--variant", help="original or edited for Counterfactual; left or right for lane changes.")
@task_option
@y_right_option
@format_option
@with_warehouse
def submit(house: Warehouse, file: str, output_format: str | None, **options: Any) -> None:
    """Store a model's paths or answers, from JSONL, a JSON array, Parquet or PSI's result JSON.

    \b
    drivehouse submit out.jsonl --model mine --dataset de_eval --rate 10
    """
    print_report(house.submit(file, **options), output_format)


@click.command()
@click.argument("file")
@click.option("--dataset", default="counterfactual", show_default=True, help="The dataset whose hazards to correct.")
@format_option
@with_warehouse
def correct(house: Warehouse, file: str, dataset: str, output_format: str | None) -> None:
    """Correct hazard categories, from a CSV or JSONL file of scene_id and category. An empty one undoes it.

    \b
    drivehouse correct categories.csv
    """
    print_report(house.correct(file, dataset=dataset), output_format)


COMMANDS = (submit, correct)
