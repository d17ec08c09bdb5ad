"""Kills, full disks, damaged caches and rival runs, through the command."""

import errno
import os
import signal
import sys
import time
from pathlib import Path

import pytest
from app_fixtures import contents, start

from tagbox.features.cache import FeatureCache
from tagbox.output import annotations

pytestmark = pytest.mark.usefixtures("truth")


def boxes(folder):
    return Path(folder, "candidates.json").read_bytes()


def entries():
    return sorted(path for path, _ in FeatureCache().files() if path.suffix == ".npz")


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_leaves_no_output_and_resumes(tagbox, log, monkeypatch, name):
    process = start("annotate photos -o out", BLOBS_LOG=str(log), BLOBS_STALL="7")
    while process.poll() is None and ("stalled" not in log.read_text() or len(entries()) < 7):
        time.sleep(0.01)
    process.send_signal(getattr(signal, name))
    log.unlink()
    error = process.communicate()[1].decode()
    if name == "SIGINT":
        assert (process.returncode, error) == (130, "Stopped. Run the same command again to resume.\n")
    assert [path.name for path in Path().iterdir()] == ["photos"]
    done = len(entries())
    log = log.with_name("second")
    log.touch()
    monkeypatch.setenv("BLOBS_LOG", str(log))
    tagbox("annotate photos -o out")
    assert len(log.read_text().split()) == 18 - done <= 11
    monkeypatch.setenv("TAGBOX_CACHE", str(log.with_name("fresh")))
    tagbox("annotate photos -o clean")
    assert boxes("out") == boxes("clean")


def test_what_a_kill_while_writing_leaves_is_cleared(tagbox):
    Path(".out.tagbox-work/new").mkdir(parents=True)
    Path(".out.tagbox-work/new/half.json").write_text("{")
    tagbox("annotate photos -o out")
    assert {path.name for path in Path().iterdir()} == {"photos", "out"}
    assert not Path("out/half.json").exists()


@pytest.mark.parametrize("where", [(annotations, "write_report"), (FeatureCache, "write")])
def test_a_full_disk_is_named_and_the_earlier_output_stays(tagbox, monkeypatch, where):
    tagbox("annotate photos -o out --sample 4")
    before = contents(Path("out"))

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device", "source", None, "target")

    monkeypatch.setattr(*where, full)
    assert tagbox("annotate photos -o out", code=1).err.startswith("Error: The disk is full: target.")
    assert contents(Path("out")) == before


def test_damaged_cache_entries_are_computed_again_and_no_others(tagbox, log, monkeypatch):
    tagbox("annotate photos -o first")
    emptied, cut, flipped = entries()[:3]
    emptied.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:500])
    content = flipped.read_bytes()
    flipped.write_bytes(content[:3000] + bytes([content[3000] ^ 1]) + content[3001:])
    monkeypatch.setenv("BLOBS_LOG", str(log))
    tagbox("annotate photos -o second")
    assert len(log.read_text().split()) == 3
    assert boxes("first") == boxes("second")


def test_two_runs_share_a_cache_and_agree_to_the_byte():
    processes = [start(f"annotate photos -o {name}", PYTHONHASHSEED=name) for name in "12"]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [(b"", 0)] * 2
    assert len(entries()) == 18
    first, second = ({**contents(Path(name)), ".tagbox-output": None} for name in "12")
    assert first == second


def test_the_cache_shrinks_to_its_limit(tagbox, monkeypatch):
    tagbox("annotate photos -o out")
    for path in entries():
        os.utime(path, (1, 1))
    monkeypatch.setenv("TAGBOX_CACHE_GB", "0")
    tagbox("annotate photos/red -o out")
    assert len(entries()) == 6


def test_an_edited_file_stops_the_run_before_any_work(tagbox):
    tagbox("annotate photos -o out --sample 4")
    Path("out/annotations.json").write_text("my work")
    assert "annotations.json was edited" in tagbox("annotate photos -o out", code=1).err
    assert Path("out/annotations.json").read_text() == "my work"
    assert len(entries()) == 12
