"""The file that labels a source as synthetic, so that its numbers are never taken for real ones."""

from pathlib import Path

MARKER_NAME = "SYNTHETIC.txt"
_MARKER_TEXT = "Synthetic data written by drivehouse. It says nothing about the real dataset it imitates.\n"


def mark_synthetic(folder: Path) -> None:
    """Create `folder` if need be, and label what it holds as synthetic."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER_NAME).write_text(_MARKER_TEXT, encoding="utf-8")


def is_synthetic(folder: Path) -> bool:
    return (folder / MARKER_NAME).is_file()
