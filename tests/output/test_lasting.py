"""Random lives of a data set. Whatever happens, the folder holds exactly what the person said.

TAGBOX_TEST_LIVES sets how many are tried.
"""

import hashlib
import itertools
import json
import os
import random
import shutil
from pathlib import Path

import blobs
import numpy as np
import pytest
from PIL import Image

from tagbox import Annotator, Dataset, read_boxes
from tagbox.output.withdrawing import withdraw

OUT = Path("out")


class Life:
    """A person who works on `photos/` and `out/`, and remembers what they said and saw."""

    def __init__(self, seed, monkeypatch):
        self.random, self.numbers, self.monkeypatch = random.Random(seed), itertools.count(10_000), monkeypatch
        self.said, self.sides, self.classes, self.waiting, self.imported = {}, {}, [], [], []
        blobs.write_photos(Path("photos"), count=3)
        self.annotate(["coco", "yolo"])

    def photos(self):
        paths = sorted(Path("photos").glob("*/*"))
        return {path.relative_to("photos").as_posix(): digest(path) for path in paths}

    def annotate(self, formats=(), boxes=None):
        annotator = Annotator("blobs").fit(Dataset.from_folder("photos"), boxes, output=OUT)
        annotator.annotations_.save(OUT, formats)
        self.seen = self.photos()

    def review(self, delete=False):
        """Change one class in one image of the COCO export. The file comes back some time later."""
        document = json.loads((OUT / "coco/annotations.json").read_bytes())
        box = self.random.choice(document["annotations"])
        place = box["image_id"], box["category_id"]
        others = [one for one in document["annotations"] if (one["image_id"], one["category_id"]) != place]
        x, y = self.random.uniform(0, 50), self.random.uniform(0, 30)
        document["annotations"] = others + [box | {"bbox": [x, y, 30, 40]}] * (not delete)
        document["info"]["version"] = name = f"task{next(self.numbers)}.json"
        Path(name).write_text(json.dumps(document))
        key = self.seen[document["images"][place[0] - 1]["file_name"]], document["categories"][place[1] - 1]["name"]
        self.waiting.append((name, key, [[x, y, x + 30, y + 40]] * (not delete)))

    def delete_boxes(self):
        if sum(not rows for rows in [*self.said.values(), *(rows for *_, rows in self.waiting)]) < 2:
            self.review(delete=True)

    def bring_back(self):
        self.annotate(boxes=[name for name, *_ in self.waiting])
        self.said |= {key: rows for _, key, rows in self.waiting}
        self.imported, self.waiting = self.imported + self.waiting, []

    def bring_back_again(self):
        self.annotate(boxes=[name for name, *_ in self.imported[:1]])

    def withdraw(self):
        if own := [(name, key) for name, content in self.photos().items() for key in self.said if key[0] == content]:
            name, key = self.random.choice(own)
            withdraw(OUT, [f"photos/{name}"], key[1], None)
            del self.said[key]

    def add_photo(self, colour=None):
        colour, number = colour or self.random.choice(self.classes), next(self.numbers)
        Path("photos", colour).mkdir(exist_ok=True)
        Image.fromarray(blobs.picture(number, colour)[0]).save(f"photos/{colour}/{number}.png")

    def add_class(self):
        for _ in range(3):
            self.add_photo("blue")

    def rename(self):
        """Two photos swap names, or one gets a new one."""
        first = Path("photos", self.random.choice(list(self.photos())))
        second, spare = self.random.choice(sorted(first.parent.iterdir())), first.with_stem(str(next(self.numbers)))
        first.rename(spare)
        if second != first and self.random.random() < 0.5:
            second.rename(first)
            spare.rename(second)

    def kill(self):
        """Go on from the disk as it was at a random write of an import, which is then repeated."""
        steps, last = itertools.count(), self.random.randrange(25)
        with self.monkeypatch.context() as patch:
            for name in ("rename", "replace", "fsync"):
                real = getattr(os, name)

                def watched(*arguments, real=real, **options):
                    if next(steps) == last:
                        shutil.copytree(OUT, "as killed")
                    return real(*arguments, **options)

                patch.setattr(os, name, watched)
            self.annotate(boxes=[name for name, *_ in self.waiting])
        if Path("as killed").exists():
            shutil.rmtree(OUT)
            Path("as killed").rename(OUT)
        self.bring_back()

    def check(self):
        found, lines = read_boxes(OUT), OUT / "corrections.jsonl"
        acts = map(json.loads, lines.read_bytes().splitlines() if lines.exists() else ())
        recorded = {(act["sha256"], name): rows for act in acts for name, rows in act["boxes"].items()}
        assert {key for key, rows in recorded.items() if rows is not None} == self.said.keys()
        for image, (label, name) in itertools.product(found.images, enumerate(found.classes)):
            own, said = image.boxes[image.boxes.labels == label], self.said.get((self.seen[image.name], name))
            assert (label in image.corrected) == bool(said)
            if said is not None:
                np.testing.assert_allclose(own.xyxy, np.reshape(said, (-1, 4)), atol=1e-4)
        assert list(found.classes[: len(self.classes)]) == self.classes
        self.classes = list(found.classes)
        for path in OUT.glob("yolo/images/*/*"):
            assert self.sides.setdefault(digest(path), path.parent.name) == path.parent.name


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("seed", range(8, 8 + int(os.environ.get("TAGBOX_TEST_LIVES", 2))))
def test_no_correction_is_ever_lost(seed, blob_method, monkeypatch):
    life = Life(seed, monkeypatch)
    life.check()
    changes = [life.review] * 3 + [life.delete_boxes, life.withdraw, life.add_photo, life.add_class, life.rename]
    runs = [life.annotate, life.bring_back, life.bring_back_again, life.kill, life.kill]
    for run in [*life.random.sample(runs, len(runs)), life.bring_back]:
        for change in life.random.sample(changes, 4):
            change()
        run()
        life.check()
