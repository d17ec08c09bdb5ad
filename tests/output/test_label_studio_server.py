"""The manual's round trip through a real Label Studio on loopback. Set LABEL_STUDIO to its command to run it."""

import json
import os
import secrets
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pytest
from reviewing import image_in, summary, taught

pytestmark = pytest.mark.skipif(not os.environ.get("LABEL_STUDIO"), reason="LABEL_STUDIO names no command")

OFFLINE = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}


@pytest.fixture
def call(tmp_path, truth):
    """Sends a request to a new server, which serves the files of `out/label-studio`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex(20)

    def send(path, body=None):
        headers = {"Authorization": f"Token {token}", "Content-Type": "application/json"}
        request = Request(f"http://127.0.0.1:{port}{path}", body and json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply) if "json" in reply.headers.get_content_type() else reply.read()

    options = f"--no-browser --internal-host 127.0.0.1 --port {port} --enable-legacy-api-token --user-token {token}"
    user = ["--username", "someone@example.com", "--password", token, "--data-dir", tmp_path / "server"]
    serving = {
        "LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED": "true",
        "LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT": str(Path("out/label-studio").absolute()),
    }
    command = [os.environ["LABEL_STUDIO"], "start", *options.split(), *user]
    with subprocess.Popen(command, env=os.environ | OFFLINE | serving, cwd=tmp_path) as server:
        try:
            deadline = time.monotonic() + 600
            while server.poll() is None and time.monotonic() < deadline:
                with suppress(OSError):
                    send("/health")
                    break
                time.sleep(0.5)
            yield send
        finally:
            server.kill()


def test_what_was_submitted_counts_in_every_kind_of_export(tagbox, call):
    tagbox("annotate photos -o out --format label-studio")
    folder, right = Path("out/label-studio").absolute(), image_in("out", "red/3.png").boxes.xyxy
    moved = image_in("out", "red/1.png").boxes.xyxy + np.array([1, 0, 1, 0])
    project = call("/api/projects/", {"title": "Blobs", "label_config": (folder / "config.xml").read_text()})["id"]
    call("/api/storages/localfiles/", {"project": project, "path": str(folder / "images")})
    call(f"/api/projects/{project}/import", json.loads((folder / "tasks.json").read_bytes()))
    listed = call(f"/api/tasks/?project={project}&fields=all")["tasks"]
    tasks = {task["data"]["image"].partition("images/")[2]: task for task in listed}
    assert call(tasks["red/1.png"]["data"]["image"]) == Path("photos/red/1.png").read_bytes()

    def submit(name, regions=slice(None), **more):
        result = tasks[name]["predictions"][0]["result"][regions]
        call(f"/api/tasks/{tasks[name]['id']}/annotations/", {"result": result, **more})

    region = tasks["red/1.png"]["predictions"][0]["result"][0]
    region["value"]["x"] += 100 / region["original_width"]
    region["origin"] = "prediction-changed"
    submit("red/1.png")
    submit("red/2.png", slice(0))
    submit("red/3.png")
    submit("red/4.png", slice(0), was_cancelled=True)
    for number, kind in enumerate(
        ["JSON", "JSON&download_all_tasks=true", "JSON_MIN", "JSON_MIN&download_all_tasks=1"]
    ):
        Path("export.json").write_text(json.dumps(call(f"/api/projects/{project}/export?exportType={kind}")))
        tagbox(f"annotate photos -o out{number} --boxes out --boxes export.json")
        assert taught().keys() == {"red/1.png", "red/3.png"}, kind
        assert summary(f"out{number}")["removed_tags"] == [{"image": "red/2.png", "class": "red"}], kind
        for name, expected in (("red/1.png", moved), ("red/3.png", right)):
            np.testing.assert_allclose(taught()[name], expected, atol=1e-4)
