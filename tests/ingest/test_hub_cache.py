"""Synthetic sources in a cache that huggingface_hub builds, from a mock hub on this machine."""

import os
import subprocess
import sys

import pytest
from support import rows

from drivehouse.warehouse.media import ImageReader

# Only the transfer of a file's bytes is replaced: its storage protocol has no public mock.
DOWNLOAD = """
import hashlib, http.server, os, pathlib, sys, threading

sources, cache, names = pathlib.Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
contents = {}


class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        _, _, _, name, _, _, file = self.path.split("/", 6)
        data = (sources / name / file).read_bytes()
        contents[digest := hashlib.sha256(data).hexdigest()] = data
        self.send_response(200)
        headers = {"X-Repo-Commit": "a" * 40, "ETag": digest, "Content-Length": len(data), "X-Xet-Hash": digest}
        for header in (*headers.items(), ("X-Xet-Refresh-Route", os.environ["HF_ENDPOINT"])):
            self.send_header(*header)
        self.end_headers()


hub = http.server.HTTPServer(("127.0.0.1", 0), Hub)
threading.Thread(target=hub.serve_forever, daemon=True).start()
os.environ["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
from huggingface_hub import file_download

file_download.xet_get = lambda incomplete_path, xet_file_data, **_: incomplete_path.write_bytes(
    contents[xet_file_data.file_hash]
)
for name in names:
    for path in filter(pathlib.Path.is_file, (sources / name).rglob("*")):
        file = path.relative_to(sources / name).as_posix()
        file_download.hf_hub_download(f"mock/{name}", file, repo_type="dataset", cache_dir=cache, token=False)
"""
NAMES = ["counterfactual", "de_eval", "psi"]


@pytest.mark.skipif(os.name != "posix", reason="the cache uses links only where they need no privilege")
def test_a_cache_with_shared_blobs_gives_the_same_rows_and_images(demo, house, tmp_path):
    cache = tmp_path / "hub"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_HOME": str(tmp_path / "home"), "HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-P", "-c", DOWNLOAD, demo.store.root / "demo-sources", cache, *NAMES]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    pickle = next(cache.glob("*counterfactual/snapshots/*/*/*.pkl"))
    assert pickle.resolve().is_relative_to(cache / "blobs")

    house.ingest(cache)
    for name in NAMES:
        query = "SELECT scene_id, frame, image, future FROM samples WHERE dataset = ? ORDER BY ALL"
        found = rows(house, query, [name])
        assert found == rows(demo, query, [name])
        references = [row["image"] for row in found[:: 1 + len(found) // 40]]
        with ImageReader(demo.store.root / "demo-sources" / name) as reader:
            present = next(reference for reference in references if reader.read(reference))
        assert house.image(name, present).tobytes() == demo.image(name, present).tobytes()
