"""Calls from many threads become batches, and each caller gets its own result."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tagbox.networks.batching import Batcher


def all_at_once(function, images, most):
    """Each image's future, after all of them arrived while the device was busy."""
    free = threading.Event()
    with ThreadPoolExecutor(1) as device, ThreadPoolExecutor(len(images)) as callers:
        device.submit(free.wait)
        batcher = Batcher(function, device, most)
        futures = [callers.submit(batcher, image) for image in images]
        while len(batcher.waiting) < len(images):
            time.sleep(0.001)
        free.set()
    return futures


def test_waiting_images_of_one_shape_share_a_batch_of_limited_size():
    images = [np.full((2, 3) if number % 4 else (3, 2), number) for number in range(12)]
    shapes = []

    def negate(batch):
        shapes.append(batch.shape)
        return -batch

    for image, future in zip(images, all_at_once(negate, images, 5), strict=True):
        np.testing.assert_array_equal(future.result(), -image)
    assert sorted(shapes) == [(3, 3, 2), (4, 2, 3), (5, 2, 3)]


def test_a_lone_image_does_not_wait_for_company():
    with ThreadPoolExecutor(1) as device:
        assert Batcher(lambda batch: batch.sum(1), device, 8)(np.ones(3)) == 3


def test_a_failure_reaches_every_caller_of_that_batch_and_no_other():
    *failed, spared = all_at_once(lambda batch: batch[:, 2], [np.ones(2), np.ones(2), np.ones(3)], 8)
    for future in failed:
        with pytest.raises(IndexError):
            future.result()
    assert spared.result() == 1
