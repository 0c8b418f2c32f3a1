"""Camera images, shrunk for the browser, with their boxes drawn."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
import streamlit as st
from PIL import Image, ImageDraw, ImageFont

from drivehouse.dashboards.query import FRAME_KEY, query
from drivehouse.dashboards.routes import frame_link
from drivehouse.dashboards.source import Source

_THUMBNAILS = 5


class Box(NamedTuple):
    corners_px: Sequence[float]  # x0, y0, x1, y1 in the full image.
    colour: str
    label: str = ""


def drawn(encoded: bytes, boxes: Sequence[Box], width_px: int) -> bytes | None:
    """A JPEG at most `width_px` wide, or None if the image is damaged."""
    try:
        image = Image.open(io.BytesIO(encoded))
        full_width_px = image.width
        image.thumbnail((width_px, 4 * width_px))
        picture = image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    pen, scale, line_px = ImageDraw.Draw(picture), picture.width / full_width_px, max(2, picture.width // 200)
    font = ImageFont.load_default(max(11, picture.width // 55))
    for box in boxes:
        x0, x1 = sorted(value * scale for value in box.corners_px[0::2])
        y0, y1 = sorted(value * scale for value in box.corners_px[1::2])
        # The line goes around the box, so that it hides nothing of a small object.
        pen.rectangle((x0 - line_px, y0 - line_px, x1 + line_px, y1 + line_px), outline=box.colour, width=line_px)
        label = " ".join(box.label.split())
        pen.text((x0, y0 - 2 * line_px), label, "white", font, anchor="ld", stroke_width=2, stroke_fill="black")
    output = io.BytesIO()
    picture.save(output, "JPEG", quality=88)
    return output.getvalue()


def show_picture(
    source: Source, dataset: str, reference: str | None, boxes: Sequence[Box] = (), width_px: int = 1280
) -> None:
    encoded = source.image(dataset, reference) if reference else None
    if picture := drawn(encoded, boxes, width_px) if encoded else None:
        st.image(picture, width="stretch")
    elif reference:
        st.text(f"No image: {reference} is absent from the source folder, or unreadable.")
    else:
        st.text("No image: the source names none for this frame.")


def show_thumbnails(source: Source, rows: pl.DataFrame) -> None:
    """Those of the first few frames that have an image."""
    keys = rows.select(FRAME_KEY).unique(maintain_order=True).head(_THUMBNAILS)
    if keys.is_empty():
        return
    lists = {f"{column}s": keys[column].to_list() for column in FRAME_KEY}
    holders = [(name, holder) for name in set(lists["datasets"]) for holder in source.lenders(name) or [name]]
    lists |= {"borrowers": [name for name, _ in holders], "holders": [holder for _, holder in holders]}
    found = [
        (row, picture)
        for row in source.rows(query("frame_images", **lists)).iter_rows(named=True)
        if (encoded := source.image(row["image_dataset"], row["image"])) and (picture := drawn(encoded, (), 400))
    ]
    for column, (row, picture) in zip(st.columns(_THUMBNAILS) if found else (), found, strict=False):
        with column.container(gap="xxsmall"):
            st.image(picture, width="stretch")
            frame_link(f"Frame {row['frame']}", row["dataset"], row["scene_id"], row["frame"])
