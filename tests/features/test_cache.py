"""The cache gives back what was stored, or nothing."""

import os

import numpy as np
import pytest

from tagbox import InputError
from tagbox.features.cache import FeatureCache, limit_bytes

ARRAYS = {"grid": np.arange(6, dtype=np.float16).reshape(2, 3), "none": np.zeros((0, 4), np.int8)}


@pytest.fixture
def cache(tmp_path):
    return FeatureCache(tmp_path)


def plain(arrays):
    return arrays and {name: (array.dtype, array.shape, array.tobytes()) for name, array in arrays.items()}


def test_an_entry_comes_back_whole_or_by_name(cache):
    cache.write("key", ARRAYS)
    assert plain(cache.read("key")) == plain(ARRAYS)
    assert list(cache.read("key", "none")) == ["none"]
    assert cache.read("other key") is None
    assert cache.read("key", "other name") is None


def test_no_changed_or_missing_byte_gives_other_arrays(cache):
    cache.write("key", ARRAYS)
    whole = cache.path("key").read_bytes()
    for place in range(0, len(whole), 2):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :]):
            cache.path("key").write_bytes(damaged)
            assert plain(cache.read("key")) in (None, plain(ARRAYS)), place


def test_a_failed_write_leaves_the_earlier_entry_and_nothing_is_pickled(cache):
    cache.write("key", ARRAYS)
    with pytest.raises(ValueError, match="allow_pickle"):
        cache.write("key", {"first": np.ones(3), "objects": np.array([{}])})
    assert plain(cache.read("key")) == plain(ARRAYS)
    assert [path for path, _ in cache.files()] == [cache.path("key")]


def test_trimming_drops_what_was_used_longest_ago(cache):
    for age, key in enumerate("abcd"):
        cache.write(key, ARRAYS)
        os.utime(cache.path(key), (age, age))
    cache.touch("a")
    (notes := cache.path("a").with_name("notes.npz")).touch()
    cache.trim(3 * cache.path("a").stat().st_size)
    assert [key for key in "abcd" if cache.read(key)] == ["a", "c", "d"]
    cache.trim(0, spare_since=3)
    assert [key for key in "abcd" if cache.read(key)] == ["a", "d"]
    cache.trim(-1)
    assert not list(cache.files())
    assert notes.exists()


def test_the_limit_holds_for_several_writers_with_few_walks(cache, monkeypatch):
    files, walks, limit = FeatureCache.files, [], 4_000_000
    monkeypatch.setattr(FeatureCache, "files", lambda self: walks.append(self) or files(self))
    for number in range(150):
        writer = FeatureCache(cache.folder)
        writer.write(str(number), {"values": np.zeros(40_000, np.uint8)})
        writer.keep_within(limit, spare_since=float("inf"))
        assert sum(status.st_size for _, status in files(cache)) <= limit
    assert len(walks) < 10
    assert len(list(files(cache))) > 85


def test_a_cache_that_was_never_counted_is_trimmed_too(cache):
    cache.write("key", {"values": np.zeros(40_000, np.uint8)})
    cache.write("other", ARRAYS)
    cache.keep_within(30_000, spare_since=float("inf"))
    assert cache.read("key") is None


@pytest.mark.parametrize("text", ["lots", "inf", "nan"])
def test_a_limit_that_is_no_number_is_named(monkeypatch, text):
    monkeypatch.setenv("TAGBOX_CACHE_GB", text)
    with pytest.raises(InputError, match="TAGBOX_CACHE_GB"):
        limit_bytes()
