"""Output appears whole, and nothing of the user's is lost."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from app_fixtures import contents

from tagbox.errors import InputError, TagboxError
from tagbox.output.folder import check_output, staged_output
from tagbox.output.manifest import write_manifest

YOLO = {"yolo/data.yaml": "names", "yolo/images/train/a.jpg": "picture", "yolo/labels/train/a.txt": "0"}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(folder, files, kind="test"):
    with staged_output(folder, kind) as staged:
        put(staged, files)
        if (staged / "yolo").exists():
            write_manifest(staged / "yolo", "yolo export")


def visible(folder):
    return {name: data.decode() for name, data in contents(folder).items() if not name.endswith(".tagbox-output")}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_nothing_shows_before_the_end(out):
    with staged_output(out, "test") as staged:
        put(staged, {"a": "1"})
        assert not out.exists()
    assert visible(out) == {"a": "1"}
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
@pytest.mark.parametrize("earlier", [False, True])
def test_a_failure_changes_nothing(out, failure, earlier):
    if earlier:
        write(out, {"a": "1"})
    before = contents(out.parent), sorted(out.parent.rglob("*"))
    with pytest.raises(type(failure)), staged_output(out, "test") as staged:
        put(staged, {"a": "2"})
        raise failure
    assert (contents(out.parent), sorted(out.parent.rglob("*"))) == before


def test_a_rerun_replaces_ours_and_keeps_theirs(out):
    write(out, {"a": "1", "stale/b": "1", "mixed/c": "1", "deleted": "1"})
    put(out, {"notes": "mine", "mixed/deep/notes": "mine"})
    (out / "deleted").unlink()
    (out / "empty").mkdir()
    (out / "link").symlink_to(out / "mixed")
    write(out, {"a": "2", "mixed/d": "2"})
    assert (out / "link").is_symlink()
    (out / "link").unlink()
    assert visible(out) == {"a": "2", "mixed/d": "2", "notes": "mine", "mixed/deep/notes": "mine"}
    assert (out / "empty").is_dir()
    assert not (out / "stale").exists()


def test_a_foreign_folder_is_refused(out):
    put(out, {"annotations.json": "mine"})
    with pytest.raises(InputError, match="did not write it"):
        write(out, {"other": "1"})
    assert visible(out) == {"annotations.json": "mine"}


def test_an_empty_folder_a_link_and_the_current_folder_will_do(out, tmp_path, monkeypatch):
    put(out, {".DS_Store": ""})
    (tmp_path / "link").symlink_to(out)
    write(tmp_path / "link", {"a": "1"})
    monkeypatch.chdir(out)
    write(Path(), {"a": "2"})
    assert Path("a").read_text() == "2"
    assert (tmp_path / "link").is_symlink()


@pytest.mark.parametrize("name", ["a", "yolo/labels/train/a.txt", "yolo/data.yaml"])
def test_an_edited_file_is_never_overwritten(out, name):
    write(out, {"a": "1", **YOLO})
    put(out, {name: "X"})
    before = contents(out)
    with pytest.raises(InputError, match=f"{name} was edited"):
        check_output(out, "test")
    assert contents(out) == before


def test_an_edit_during_the_run_is_noticed(out):
    write(out, {"a": "1"})
    with pytest.raises(InputError, match="was edited"), staged_output(out, "test"):
        put(out, {"a": "mine"})
    assert visible(out) == {"a": "mine"}


@pytest.mark.parametrize(("theirs", "ours"), [("b", "b"), ("b/c", "b"), ("b", "b/c"), ("b/c", "b/c")])
def test_the_users_file_never_gives_way(out, theirs, ours):
    write(out, {"a": "1"})
    put(out, {theirs: "mine"})
    with pytest.raises(InputError, match="in the way"):
        write(out, {"a": "2", ours: "2"})
    assert visible(out) == {"a": "1", theirs: "mine"}


def test_a_copied_folder_is_not_taken_for_edited(out, tmp_path):
    write(out, {"a": "1"})
    copy = shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copyfile)
    os.utime(copy / "a", (1, 1))
    write(copy, {"a": "2"})
    assert visible(copy) == {"a": "2"}


def test_a_trainers_leftovers_do_not_block(out):
    write(out, YOLO)
    put(out, {"yolo/labels/train.cache": "stale", "yolo/images/train/a.npy": "stale", "yolo/runs/best.pt": "weights"})
    put(out, {"yolo/images/train/a.jpg": "repaired", "my.cache": "mine"})
    write(out, YOLO)
    kept = {"yolo/runs/best.pt": "weights", "my.cache": "mine", "set-aside-1/yolo/images/train/a.jpg": "repaired"}
    assert visible(out) == YOLO | kept


def test_a_separate_export_stays_until_one_of_its_name_is_written(out):
    write(out, {"a": "1"})
    write(out / "yolo", {"old": "1"}, "yolo export")
    write(out, {"a": "2"})
    assert visible(out) == {"a": "2", "yolo/old": "1"}
    write(out, YOLO)
    assert visible(out) == YOLO


def test_refusals(out, tmp_path):
    write(out, {"a": "1"})
    with pytest.raises(InputError, match="would be lost"):
        check_output(out, "other")
    with pytest.raises(InputError, match="holds the input"):
        check_output(out, "test", inputs=[out / "photos"])
    with pytest.raises(InputError, match="is a file"):
        check_output(out / "a" / "b", "test")
    with staged_output(out, "test"), pytest.raises(TagboxError, match="Another run"):
        write(out, {})
    for text, message in (("{", "damaged"), ('{"version": 99}', "newer tagbox")):
        (out / ".tagbox-output").write_text(text)
        with pytest.raises(InputError, match=message):
            check_output(out, "test")


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("renames", range(8))
def test_a_stop_between_any_two_renames_ends_whole(out, tmp_path, monkeypatch, renames, killed):
    write(out, {"a": "1", "b/c": "1", "b/d": "1"})
    put(out, {"b/notes": "mine"})
    rename, calls = Path.rename, iter(range(100))

    def stopping(source, target):
        if next(calls) == renames:
            shutil.copytree(out, tmp_path / "as killed")
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", stopping)
    with pytest.raises(KeyboardInterrupt):
        write(out, {"a": "2", "b/c": "2", "e": "2"})
    if killed:
        check_output(out := tmp_path / "as killed", "test")
    assert visible(out) == {"a": "2", "b/c": "2", "e": "2", "b/notes": "mine"}


def test_a_journal_moves_nothing_outside_its_folder(out, tmp_path):
    write(out, {"a": "1"})
    put(tmp_path, {"mine": "1", "out/.tagbox-work/journal": '[["../../mine", "old/0"]]'})
    check_output(out, "test")
    assert (tmp_path / "mine").exists()
