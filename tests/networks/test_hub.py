"""Fetching weights with the Hub's own client, from a stand-in server on loopback."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

REVISION = "a" * 40
WEIGHTS = bytes(2_000_000)
SCRIPT = f"""
from contextlib import nullcontext
from tagbox import TagboxError, progress
from tagbox.networks.hub import Checkpoint

checkpoint = Checkpoint("maker/tiny", "{REVISION}", dict(weights={len(WEIGHTS)}), 14, (0, 0, 0), (1, 1, 1))
totals, done = [], []
with progress.reporting(lambda text, total: totals.append((text, total)) or nullcontext(done.append)):
    sizes = [checkpoint.fetch("weights").stat().st_size for _ in range(2)]
print(sizes, totals, round(sum(done), 3))
checkpoint.fetch("weights").write_bytes(b"cut short")
print(checkpoint.fetch("weights").stat().st_size)
try:
    checkpoint.fetch("missing")
except TagboxError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path))
        self.send_response(200 if self.path.endswith("/weights") else 404)
        for name, value in {"X-Repo-Commit": REVISION, "ETag": "b" * 40, "Content-Length": len(WEIGHTS)}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(WEIGHTS)


@pytest.fixture(scope="module")
def fetched(tmp_path_factory):
    """What the script printed, and the requests for the weights. The client reads its settings on import."""
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path_factory.mktemp("hub")),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_ETAG_TIMEOUT": "1500000000",
            "no_proxy": "127.0.0.1",
        }
        said = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
        server.shutdown()
    return said, [request for request in server.requests if request[1].endswith("/weights")]


def test_the_pinned_revision_is_downloaded_once_with_progress(fetched):
    said, requests = fetched
    assert said.splitlines()[0] == "[2000000, 2000000] [('Downloading tiny (MB)', 2.0)] 2.0"
    assert requests == [(method, f"/maker/tiny/resolve/{REVISION}/weights") for method in ("HEAD", "GET")] * 2


def test_a_file_that_was_cut_short_is_downloaded_again(fetched):
    assert fetched[0].splitlines()[1] == "2000000"


def test_a_failure_names_the_model_and_a_way_round(fetched):
    assert "Could not fetch missing of the model maker/tiny" in fetched[0]
    assert "--method classic" in fetched[0]
