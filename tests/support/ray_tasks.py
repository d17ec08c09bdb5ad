"""Tasks that Ray's workers can import: one that dies, and one that writes to its arguments."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path

import blobs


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
