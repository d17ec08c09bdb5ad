"""The parallel map keeps order, holds few results and stops at an error."""

import threading
from itertools import count, islice

import pytest

from tagbox.features import workers
from tagbox.features.workers import parallel_map


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr(workers, "core_count", lambda: 2)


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
