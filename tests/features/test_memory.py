"""Memory holds a bounded number of entries, and loses none that is still needed."""

import numpy as np
import pytest

from tagbox.features.cache import FeatureCache
from tagbox.features.memory import Lease, Memory


@pytest.fixture
def disk(tmp_path):
    return FeatureCache(tmp_path)


def entry(value):
    return {"values": np.full(100, value, np.uint8)}


def test_neither_writer_nor_reader_can_change_an_entry(disk):
    memory, lease, given = Memory(), Lease(), entry(1)
    memory.write(disk, lease, "key", given)
    given["values"] += 1
    memory.read(disk, lease, "key")["values"] += 1
    assert memory.read(disk, lease, "key", "values")["values"].tolist() == [1] * 100
    assert memory.read(FeatureCache(disk.folder / "other"), lease, "key") is None


def test_entries_without_a_lease_go_first_and_leave_no_file(disk):
    memory, lease = Memory(300), Lease()
    memory.write(disk, lease, "needed", entry(0))
    for value in range(1, 10):
        memory.write(disk, Lease(), str(value), entry(value))
    assert [entry.key for entry in memory.entries.values()] == ["needed", "8", "9"]
    assert not list(disk.files())


@pytest.mark.parametrize("seed", range(3))
def test_every_leased_entry_stays_readable_as_in_a_dict(disk, seed):
    memory, leases, rng = Memory(450), {}, np.random.default_rng(seed)
    for value in rng.integers(0, 12, 60).tolist():
        if leases.pop(value, None) is None:
            memory.write(disk, leases.setdefault(value, Lease()), str(value), entry(value))
        assert memory.size == 100 * len(memory.entries) <= 450
        for held in leases:
            assert (memory.read(disk, leases[held], str(held)) or disk.read(str(held)))["values"][0] == held
