import shutil

import pytest
from support import de_record, de_source

import drivehouse


@pytest.fixture(scope="session")
def _four_frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("four-frames")
    records = [
        de_record("a", 0, speed_mps=10),
        de_record("a", 1, speed_mps=10),
        de_record("b", 0, speed_mps=4),
        de_record("c", 0, speed_mps=10, past_speed_mps=14, difficulty="hard"),
    ]
    drivehouse.open(folder / "lake").ingest(de_source(folder / "de", records))
    return folder / "lake"


@pytest.fixture
def de(_four_frames, tmp_path):
    """Four straight frames. Constant velocity is exact on three; on c it errs by 4 t: ADE 12.5, FDE 24."""
    return drivehouse.open(shutil.copytree(_four_frames, tmp_path / "lake"))
