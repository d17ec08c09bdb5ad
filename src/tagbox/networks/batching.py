"""Gathering the calls of many threads into batches."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future

import numpy as np

from tagbox.core.arrays import Pixels


class Batcher[R]:
    """Offers a function of stacked images as a function of one image.

    No call waits for a batch to fill: a batch is the images of one shape that arrived while `device` was busy.
    """

    def __init__(self, function: Callable[[Pixels], Sequence[R]], device: Executor, most: int) -> None:
        self.function = function
        self.device = device
        self.most = most
        self.waiting: dict[Future[R], Pixels] = {}
        self.lock = threading.Lock()

    def __call__(self, rgb: Pixels) -> R:
        future: Future[R] = Future()
        with self.lock:
            self.waiting[future] = rgb
        self.device.submit(self._run_next)
        return future.result()

    def _run_next(self) -> None:
        if not (batch := self._take()):
            return
        try:
            results = list(zip(batch, self.function(np.stack(list(batch.values()))), strict=True))
        except BaseException as error:  # It is raised again in each thread that waits for this batch.
            for future in batch:
                future.set_exception(error)
        else:
            for future, result in results:
                future.set_result(result)

    def _take(self) -> dict[Future[R], Pixels]:
        """The image that has waited longest, and others of its shape."""
        with self.lock:
            shape = next((rgb.shape for rgb in self.waiting.values()), None)
            alike = [future for future, rgb in self.waiting.items() if rgb.shape == shape]
            return {future: self.waiting.pop(future) for future in alike[: self.most]}
