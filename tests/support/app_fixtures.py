"""Fixtures for tests that run the colour-blob method."""

import os
import subprocess
import sys
from typing import NamedTuple

import blobs
import pytest

from tagbox.cli.main import main
from tagbox.runner.model import METHODS


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def blob_method(tmp_path, monkeypatch):
    """The method "blobs", an empty cache, and an empty folder to work in."""
    monkeypatch.setitem(METHODS, "blobs", blobs.METHOD)
    monkeypatch.setenv("TAGBOX_CACHE", str(tmp_path / "cache"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture
def truth(tmp_path, blob_method):
    """Writes `photos/` with two classes and background."""
    return blobs.write_photos(tmp_path / "work" / "photos")


@pytest.fixture
def tagbox(capsys, blob_method):
    """Runs a command line in this process. It must succeed, unless `code` says otherwise."""

    def run(line, *more, code=0):
        method = ["--method", "blobs"] if line.startswith(("annotate", "demo")) and "--method" not in line else []
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more), *method])
        outcome = Outcome(stop.value.code or 0, *capsys.readouterr())
        assert outcome.code == code, outcome
        return outcome

    return run


def start(line, **environment):
    """Starts a command line in a process of its own."""
    command = [sys.executable, blobs.__file__, *line.split(), "--method", "blobs"]
    return subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def contents(folder):
    """Every file below a folder, hidden ones too."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
