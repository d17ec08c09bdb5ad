"""The colour-blob method with its box inference spread over the store's workers, and tasks that go wrong."""

import os
import signal
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import blobs

RECIPE = "spread_blobs:SpreadBlobs"


class SpreadBlobs(blobs.Blobs):
    def detect(self, shared, classes, images, store):
        return store.spread(partial(_detect, shared, classes, store), images)


def _detect(shared, classes, store, image):
    return next(blobs.Blobs().detect(shared, classes, [image], store))


@dataclass
class Mortal(blobs.ColourCodes):
    """Notes the process that describes each image. The first to meet the pixels `fatal` is killed."""

    log: Path
    fatal: bytes

    def __call__(self, rgb):
        if rgb.tobytes() == self.fatal and not self.log.with_suffix(".killed").exists():
            self.log.with_suffix(".killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        with self.log.open("a") as file:
            file.write(f"{os.getpid()}\n")
        return super().__call__(rgb)


def add_in_place(shared, array):
    shared += 0
    array += shared
    return array
