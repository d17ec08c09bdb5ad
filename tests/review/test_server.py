"""The server's guard, its changes and the command."""

import json
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import blobs
import pytest
from reviewing import summary

from tagbox import Review
from tagbox.output.record import read_record

BOX = {"xyxy": [1, 2, 30, 40], "label": 1, "score": 1}


def ask(url, body=None, **headers):
    """The status and the content of the answer."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=60)
    connection.request("GET" if body is None else "POST", parts.path, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        content = response.read()
    connection.close()
    return response.status, json.loads(content) if "json" in response.headers.get("content-type", "") else content


def change(review, kind, revision=0, **more):
    return {"kind": kind, "digest": review.folder.run.digests["red/1.png"], "revision": revision, **more}


def test_only_the_page_at_the_printed_address_is_answered(review, serve):
    url = serve(review)
    status, root, submit = f"{url}api/status", f"http://{urlsplit(url).netloc}", [change(review, "submit", boxes=[BOX])]
    assert urlsplit(url).hostname == "127.0.0.1"
    assert ask(status, Origin=root)[0] == ask(status, Host="localhost:9000")[0] == 200
    assert ask(f"{root}/api/status")[0] == ask(f"{url[:-2]}/api/status")[0] == 403
    assert ask(status, Host="photos.example")[0] == 403
    assert ask(f"{url}api/changes", submit, Origin="http://photos.example")[0] == 403
    assert read_record(Path("out")).acts == []


def test_only_the_runs_images_are_served(review, serve):
    url, digest = serve(review), review.folder.run.digests["red/1.png"]
    status, content = ask(f"{url}api/photos/{digest}/100")
    assert (status, content[:2]) == (200, b"\xff\xd8")
    for path in ("api/photos/summary.json/100", "review/static/../review.py", "report/static/%2e%2e/pages.py"):
        assert ask(url + path)[0] in (400, 404)
    assert ask(f"{url}api/changes", [{"kind": "other"}])[0] == 400


def test_a_change_that_arrives_twice_counts_once(review, serve):
    url, submit = serve(review), [change(review, "submit", boxes=[BOX])]
    assert ask(f"{url}api/changes", submit) == ask(f"{url}api/changes", submit) == (200, [])
    assert [act.boxes for act in read_record(Path("out")).acts] == [{"red": [(1, 2, 30, 40)]}]


def test_a_late_tab_neither_overwrites_nor_undoes_another(review, serve):
    url, other = serve(review), {**BOX, "xyxy": [5, 5, 9, 9]}
    ask(f"{url}api/changes", [change(review, "submit", boxes=[BOX])])
    _, messages = ask(f"{url}api/changes", [change(review, kind, boxes=[other]) for kind in ("submit", "undo")])
    assert "another tab" in messages[0]
    assert "nothing was taken back" in messages[1]
    assert review.boxes("red/1.png").xyxy.tolist() == [BOX["xyxy"]]
    assert ask(f"{url}api/next", ["none"])[1]["draft"]["boxes"] == [other]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL] if sys.platform != "win32" else [])
def test_the_command_keeps_a_correction_however_it_ends(review, stop):
    command = [sys.executable, blobs.__file__, "review", "out", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert ask(f"{url}api/changes", [change(review, "submit", boxes=[BOX])]) == (200, [])
        finally:
            process.send_signal(stop)
        said, errors = process.communicate(timeout=120)
    assert Review("out").boxes("red/1.png").xyxy.tolist() == [BOX["xyxy"]]
    if stop == signal.SIGINT:
        assert (process.returncode, errors, said.splitlines()[-1]) == (0, "", "out is up to date.")
        assert summary()["counts"]["reviewed"] == 1


def test_the_command_explains_a_wrong_folder_and_a_taken_port(review, tagbox):
    assert "Give the output folder" in tagbox("review photos", code=1).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another with --port" in tagbox("review out --port", taken.getsockname()[1], code=1).err
