import shutil

import pytest
from drives import RATE_HZ, drives

import drivehouse


@pytest.fixture(scope="session")
def _ingested_drives(tmp_path_factory):
    house = drivehouse.open(tmp_path_factory.mktemp("drives") / "lake", quiet=True)
    house.ingest(drives().columns("future"), name="drives", rate=RATE_HZ)
    return house.store.root


@pytest.fixture
def driven(_ingested_drives, tmp_path):
    """A warehouse with the dataset `drives`, which holds drives()."""
    return drivehouse.open(shutil.copytree(_ingested_drives, tmp_path / "lake"), quiet=True)
