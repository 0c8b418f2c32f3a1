"""The command that takes data out."""

from typing import Any

import click

from drivehouse.cli.options import OneValueEach, format_option, show_option, with_warehouse
from drivehouse.cli.output import print_report
from drivehouse.house import Warehouse


@click.command(cls=OneValueEach)
@click.argument("out")
@click.option("--dataset", multiple=True, help="Repeatable. Needed unless there is --query or --from.")
@click.option("--table", metavar="NAME", help="A table, view or table macro. Default: samples.")
@click.option("--query", metavar="SQL", help="A SELECT in place of --table. To be split, it must return scene_id.")
@click.option("--where", multiple=True, metavar="SQL", help="Keep the rows that meet this. Repeatable.")
@click.option("--columns", multiple=True, metavar="A,B", help="Write only these columns, after the key.")
@click.option("--split", multiple=True, metavar="source|NAME=SHARE,...", help="Its own splits, or shares of scenes.")
@click.option("--group-by", metavar="COLUMN", help="The unit that goes whole to one split. Default: scene_id.")
@click.option("--seed", default=0, show_default=True, help="Decides the splits and the samples.")
@click.option("--balance", multiple=True, metavar="A,B", help="Sample every class down to the size of the rarest.")
@click.option("--balance-all", is_flag=True, help="Balance validation and test splits too.")
@click.option("--cap", type=int, metavar="N", help="With --balance: keep at most N rows of each class instead.")
@click.option("--weights", is_flag=True, help="With --balance: keep all rows, and add a column `weight` instead.")
@click.option("--limit", type=int, metavar="N", help="Sample N rows in all.")
@click.option("--exclude", multiple=True, metavar="DATASET|EXPORT", help="Leave out its scenes. Repeatable.")
@click.option("--allow-held-out", is_flag=True, help="Let scenes that a source holds out into a training split.")
@click.option("--images", is_flag=True, help="Embed each row's image.")
@click.option("--y-right", is_flag=True, help="Negate y and heading in every path and route.")
@click.option("--shard-mb", default=256.0, metavar="MB", show_default=True, help="The largest size of a file.")
@click.option("--from", "from_manifest", metavar="MANIFEST", help="Rebuild an earlier export, or say what changed.")
@click.option("--dry-run", is_flag=True, help="Only print the counts per split and class.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier export in OUT.")
@show_option
@format_option
@with_warehouse
def export(house: Warehouse, out: str, show: str | None, output_format: str | None, **options: Any) -> None:
    """Write filtered Parquet splits to the folder OUT, with a manifest and a dataset card.

    \b
    drivehouse export turns --dataset de_eval --where "difficulty = 'hard' AND maneuver LIKE 'turn%'"
    drivehouse export mix --dataset dreamer --table candidates --where "selected AND NOT is_held_out" \\
        --balance side --split train=0.8,val=0.1,test=0.1
    """
    if show not in (None, "classes"):  # Said now, not after the files are written.
        raise click.BadParameter("the only section is classes", param_hint="--show")
    print_report(house.export(out, **options), output_format, show)


COMMANDS = (export,)
