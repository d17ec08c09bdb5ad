"""A tiny method that learns each class's colour, and images for it. Run as a script, it is `tagbox` with that method.

BLOBS_LOG names a file that gets a line for each image described. After BLOBS_STALL images, describing hangs until
that file is deleted.
"""

import os
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from tagbox.learning.trust import fit_trust
from tagbox.method import Evidence, Exhibit, Finding, Learned, LearnedClass

COLOURS = {"red": (230, 20, 20), "green": (20, 230, 20), "blue": (20, 20, 230)}
SIZE_WH = (120, 80)
METHOD = "blobs:Blobs"


def picture(seed, *colours):
    """Grey noise with a rectangle of each colour in its own third of the width, and their boxes."""
    rng = np.random.default_rng(seed)
    pixels = rng.integers(100, 125, (*SIZE_WH[::-1], 3), np.uint8)
    boxes = []
    for third, colour in zip(rng.permutation(3), colours, strict=False):
        x, y = 40 * int(third) + int(rng.integers(2, 10)), int(rng.integers(2, 40))
        boxes.append([x, y, x + int(rng.integers(18, 28)), y + int(rng.integers(20, 36))])
        pixels[y : boxes[-1][3], x : boxes[-1][2]] = COLOURS[colour]
    return pixels, boxes


def write_photos(folder, count=6, classes=("red", "green")):
    """Class subfolders and `background`. The first image of a class has two objects. Returns the boxes by name."""
    truth = {}
    for kind, name in enumerate([*classes, "background"]):
        (folder / name).mkdir(parents=True)
        for number in range(count):
            colours = [name] * (name in COLOURS) * (1 if number else 2)
            pixels, truth[f"{name}/{number}.png"] = picture(1000 * kind + number, *colours)
            Image.fromarray(pixels).save(folder / name / f"{number}.png")
    return truth


class ColourCodes:
    key = "test colour codes"
    max_side = 120

    def prepare(self):
        pass

    def __call__(self, rgb):
        if log := os.environ.get("BLOBS_LOG"):
            with Path(log).open("a+") as file:
                file.seek(0)
                stalled = len(file.readlines()) >= int(os.environ.get("BLOBS_STALL", 10**9))
                file.write("stalled\n" if stalled else "described\n")
            while stalled and Path(log).exists():
                time.sleep(0.01)
        return {"codes": ((rgb // 64) @ np.array([16, 4, 1])).astype(np.uint8)}


@dataclass(frozen=True)
class BlobsModel:
    """Laid out as version 1 of the model file had it, since an output folder of that version holds one."""

    shared: dict[str, np.ndarray]
    classes: dict[int, dict[str, np.ndarray]]


class Blobs:
    """Its boxes are a fraction of a pixel too large, so that formats have something to round."""

    model_type = BlobsModel
    last_task = None

    def describers(self, model=None):
        return [ColourCodes()]

    def fit(self, task, store, state=None):
        Blobs.last_task = task
        codes = [store.load(image, ColourCodes())["codes"] for image in task.images]
        shares = np.array([np.bincount(grid.ravel(), minlength=64) / grid.size for grid in codes])
        # Like a real method, it moves every box when it is given corrections.
        margin = np.array(0.3721 + 2 * len({image for (image, _), xyxy in task.corrections.items() if len(xyxy)}))
        models = {label: {"code": np.array(_typical_code(shares, task.tags[:, label]))} for label in task.labels}
        classes = {label: self._learn(task, task.supervision(label), codes, shares, margin) for label in task.labels}
        return Learned(BlobsModel({"margin": margin}, models), classes)

    def _learn(self, task, given, codes, shares, margin):
        tagged, everyone = given.tagged, np.arange(len(codes))
        code = _typical_code(shares, tagged)
        held_out = np.array([shares[i, _typical_code(shares[everyone != i], tagged[everyone != i])] for i in everyone])
        findings = {int(i): _find(codes[i], code, task.images[i].size_wh, margin) for i in np.flatnonzero(tagged)}
        crops = tuple((index, tuple(found.xyxy[0])) for index, found in findings.items() if len(found.xyxy))
        exhibit = Exhibit(
            "Its colour", ((code // 16 * 64 + 32, code // 4 % 4 * 64 + 32, code % 4 * 64 + 32),), crops[:3]
        )
        notes = {"colour_code": np.float32(code), "name_used": np.False_}
        trust = fit_trust(held_out, tagged, given.corrected)
        return LearnedClass(findings, held_out, trust, [3, 2, 1.8], [exhibit], notes)

    def detect(self, model, images, labels, store, state=None):
        return store.workers.map(partial(_detect, model, labels, store), images)


def _detect(model, labels, store, image):
    codes, margin = store.load(image, ColourCodes())["codes"], model.shared["margin"]
    return {label: _find(codes, model.classes[label]["code"], image.size_wh, margin) for label in labels}


def _typical_code(shares, tagged):
    rare = np.median(shares, 0) < 0.5
    return int(np.argmax(rare * (shares[tagged].mean(0) - (shares[~tagged].mean(0) if (~tagged).any() else 0))))


def _find(codes, code, size_wh, margin):
    """Each patch of the colour is kept, largest first. The whole image is a runner-up."""
    mask = codes == code
    patches = [[x.start, y.start, x.stop, y.stop] for y, x in ndimage.find_objects(ndimage.label(mask)[0])]
    xyxy = np.reshape(patches, (-1, 4)) * size_wh[0] / mask.shape[1] + margin * np.array([-1, -1, 1, 1])
    scores = np.minimum(0.4 + (xyxy[:, 2:] - xyxy[:, :2]).prod(1) / np.prod(size_wh) * 5, 0.99)
    order = np.argsort(-scores)
    kept = np.append(np.ones(len(order), bool), False)
    evidence = Evidence({"colour": mask.astype(np.uint8) * 255})
    return Finding(
        np.vstack([xyxy[order], [0, 0, *size_wh]]), np.append(scores[order], 0.2), kept, mask.mean(), evidence
    )


if __name__ == "__main__":
    from tagbox.cli.main import main
    from tagbox.runner.model import METHODS

    METHODS["blobs"] = METHOD
    main()
