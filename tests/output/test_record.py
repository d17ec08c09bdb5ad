"""The record of corrections survives kills, full disks, editors and rival writers."""

import errno
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tagbox import InputError
from tagbox.output import record
from tagbox.output.record import Act, append_acts, read_record


def act(digest, **boxes):
    return Act(image=f"猫\n{digest}.png", boxes=boxes, size_wh=(120, 80), digest=digest)


def standing(folder):
    return {key: correction.rows for key, correction in read_record(folder).standing.items()}


def test_the_later_act_wins_for_its_classes_alone_and_can_be_withdrawn(tmp_path):
    append_acts(tmp_path, [act("a", red=[(1, 2, 3, 4)], green=[])])
    append_acts(tmp_path, [act("a", RED=list(np.array([[5, 6, 7, 8.5]])))])
    assert standing(tmp_path) == {("a", "red"): [(5, 6, 7, 8.5)], ("a", "green"): []}
    append_acts(tmp_path, [act("a", RED=None)])
    assert standing(tmp_path) == {("a", "green"): []}
    lines = [json.loads(line) for line in (tmp_path / "corrections.jsonl").read_bytes().splitlines()]
    assert [(line["sha256"], line["boxes"]) for line in lines[1:]] == [
        ("a", {"RED": [[5, 6, 7, 8.5]]}),
        ("a", {"RED": None}),
    ]


def test_a_kill_at_any_byte_loses_only_the_act_being_written(tmp_path):
    path = tmp_path / "corrections.jsonl"
    append_acts(tmp_path, [act("a", red=[]), act("b", red=[])])
    content = path.read_bytes()
    for end in [*range(content.index(b"\n"), len(content), 5), len(content) - 1]:
        path.write_bytes(content[:end])
        before = [item.digest for item in read_record(tmp_path).acts]
        assert before == ["a", "b"][: 1 + (end == len(content) - 1)]
        append_acts(tmp_path, [act("c", red=[])])
        assert [item.digest for item in read_record(tmp_path).acts] == [*before, "c"]


def test_a_full_disk_leaves_the_record_as_it_was(tmp_path, monkeypatch):
    append_acts(tmp_path, [act("a", red=[])])

    def full(_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(record, "sync", full)
    with pytest.raises(OSError, match="full"):
        append_acts(tmp_path, [act("b", red=[])])
    assert standing(tmp_path) == {("a", "red"): []}


def test_rival_writers_lose_nothing(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: append_acts(tmp_path, [act(str(number), red=[])]), range(20)))
    assert len(standing(tmp_path)) == 20


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(b"[1,", b"[one,", "malformed"), (b"[1,", b"[9,", "is empty"), (b'"version":1', b'"version":9', "newer")],
)
def test_a_damaged_line_is_named_and_never_passed_over(tmp_path, old, new, message):
    path = tmp_path / "corrections.jsonl"
    append_acts(tmp_path, [act("a", red=[(1, 2, 3, 4)])])
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match=f"Line 2 of .*{message}"):
        read_record(tmp_path)
