import shutil

import pytest
from drives import RATE_HZ, drives

import drivehouse


@pytest.fixture(scope="session")
def _marked_template(tmp_path_factory):
    house = drivehouse.open(tmp_path_factory.mktemp("curated") / "lake", quiet=True)
    keys = {
        "scene_id": [f"{n // 4:03d}" for n in range(40)],
        "frame": [1_533_151_603_547_591 + n % 4 * 10**6 for n in range(40)],
    }
    labels = {
        "split": ["train"] * 28 + ["val"] * 12,
        "lanes": [1] * 36 + [2] * 3 + [3],
        "past": [[[-2, 0], [0, 0]]] * 40,
    }
    house.ingest(keys | labels | {"future": drives().xy}, name="own", rate=RATE_HZ)
    house.submit(keys | {"waypoints": drives().guessed(1).xy}, model="m", dataset="own", rate=RATE_HZ)
    return house.store.root


@pytest.fixture
def lake(_marked_template, tmp_path):
    """drives() as the dataset `own`: ten scenes of four frames, of which seven are for training; and a model `m`."""
    return drivehouse.open(shutil.copytree(_marked_template, tmp_path / "lake"), quiet=True)
