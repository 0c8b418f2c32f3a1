"""Writes docs/schema.md from the declarations that `describe` reads."""

import tempfile
from pathlib import Path

import drivehouse

PAGE = Path(__file__).resolve().parents[1] / "docs" / "schema.md"
INTRODUCTION = """# Schema

`drivehouse describe NAME` prints the same. Every table always exists, if need be empty. A frame's key is
`(dataset, scene_id, frame)` everywhere, so joins are `USING (dataset, scene_id, frame)`; those three columns are
listed once, under `frames`.

A **path** is `STRUCT(t DOUBLE[], x DOUBLE[], y DOUBLE[], heading DOUBLE[])`: seconds from the frame, metres forward,
metres left, and radians counter-clockwise (NULL where unknown). A candidate's holds FLOAT.
"""
SECTIONS = {"Tables": ("table",), "Views and table macros": ("view", "view and table macro", "table macro")}


def render():
    with tempfile.TemporaryDirectory() as folder:
        house = drivehouse.open(folder)
        listed = house.describe().rows
        lines = [INTRODUCTION]
        for title, kinds in SECTIONS.items():
            lines.append(f"## {title}\n")
            for name in (entry["name"] for entry in listed if entry["kind"] in kinds):
                lines += relation_lines(name, house.describe(name))
        lines += ["## Metrics\n", "| Metric | Unit | Better | Shown | |", "|---|---|---|---|---|"]
        row = "| `{metric}` | {unit} | {better} | {shown} | {description} |"
        lines += [*(row.format(**metric) for metric in house.describe("metrics").rows), ""]
        lines += ["## Macros\n", "| Macro | |", "|---|---|"]
        for entry in listed:
            if entry["kind"] == "macro":
                lines.append("| `{macro}` | {description} |".format(**house.describe(entry["name"]).rows[0]))
    return "\n".join(lines) + "\n"


def relation_lines(name, report):
    call, _, description = report.notes[0].partition(": ")
    lines = [f"### {name}\n", *([f"`{call}`\n"] if call != name else []), f"{description}\n"]
    lines += ["| Column | Type | |", "|---|---|---|"]
    for row in report.rows:
        if name == "frames" or row["column"] not in ("dataset", "scene_id", "frame"):
            sql_type = "path" if row["type"].startswith("STRUCT(t ") else row["type"]
            lines.append(f"| `{row['column']}` | {sql_type} | {row['description']} |")
    return [*lines, ""]


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
