"""The parallel map keeps order, holds few results and stops at an error."""

import threading
from itertools import count, islice

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tagbox.compute import threads
from tagbox.compute.threads import batched_map, parallel_map


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(threads, "core_count", lambda: 2)


def test_results_keep_their_order_when_a_later_item_finishes_first():
    second_done = threading.Event()

    def square(number):
        if number == 0:
            assert second_done.wait(60)
        second_done.set()
        return number**2

    assert list(parallel_map(square, range(20))) == [number**2 for number in range(20)]


def test_only_a_few_items_are_taken_ahead():
    numbers = count()
    assert list(islice(parallel_map(str, numbers), 3)) == ["0", "1", "2"]
    assert next(numbers) < 10


def test_an_error_reaches_the_caller_and_ends_the_work():
    started = []

    def invert(number):
        started.append(number)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        list(parallel_map(invert, range(-2, 1000)))
    assert len(started) < 10


@pytest.mark.parametrize("count", [0, 1, 100])
def test_batches_hold_every_item_once_and_in_order(count):
    assert batched_map(str, range(count)) == list(map(str, range(count)))


@pytest.mark.parametrize("first_to_end", [0, 1])
def test_overlapping_maps_hold_blas_to_one_thread_until_the_last_ends(first_to_end):
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2, user_api="blas"):
        if not blas_threads():
            pytest.skip("threadpoolctl does not know this BLAS")
        maps = [parallel_map(np.square, range(3)) for _ in range(2)]
        assert [next(each) for each in maps] == [0, 0]
        list(maps.pop(first_to_end))
        assert blas_threads() == {1}
        list(maps.pop())
        assert blas_threads() == {2}
