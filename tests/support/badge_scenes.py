"""Three classes of badge on photographs. `stamp` is small, in photos of two tiles, so it is zoomed."""

import numpy as np
import skimage.data
from PIL import Image

from tagbox import BoxedImage, Boxes, BoxSet, Dataset
from tagbox.demo.badges import decoy, emblem

CLASSES = ("emblem", "stamp", "token")
PHOTOGRAPHS = ("coffee", "chelsea", "rocket", "brick", "grass", "gravel")
TRAINING = [["emblem"]] * 5 + [["token"]] * 5 + [["emblem", "token"]] * 3 + [["stamp"]] * 6 + [[]] * 5
UNSEEN = [["emblem", "token"], ["stamp"]]


def badge(name):
    if name == "stamp":
        squares = np.array([[0, 0, 0, 255], [255, 230, 0, 255]], np.uint8)[np.indices((4, 4)).sum(0) % 2]
        return Image.fromarray(squares).resize((256, 256), Image.Resampling.NEAREST)
    return emblem() if name == "emblem" else decoy(np.random.default_rng(1))


def scene(rng, photograph, names):
    """Each badge, and one decoy, lies in its own third of the width."""
    (width, height), sides = ((1600, 640), (52, 64)) if "stamp" in names else ((480, 360), (100, 150))
    source = Image.fromarray(getattr(skimage.data, photograph)()).convert("RGB")
    part = np.tile(source.size, 2) * np.abs([0, 0, 1, 1] - rng.uniform(0, 0.3, 4))
    picture, xyxy = source.resize((width, height), box=tuple(part)), []
    for third, item in zip(rng.permutation(3), [*map(badge, names), decoy(rng)], strict=False):
        item = item.rotate(rng.uniform(-20, 20), Image.Resampling.BICUBIC, expand=True)
        item = item.crop(item.getbbox()).resize((side := int(rng.integers(*sides)), side))
        x, y = int(third * width // 3 + rng.integers(width // 3 - side)), int(rng.integers(height - side))
        picture.paste(item, (x, y), item)
        xyxy.append([x, y, x + side, y + side])
    return picture, Boxes(xyxy[:-1], [CLASSES.index(name) for name in names], np.ones(len(names)))


def write_badge_scenes(folder, tags, seed):
    """The dataset, and its true boxes."""
    rng, images = np.random.default_rng(seed), []
    for number, names in enumerate(tags):
        picture, boxes = scene(rng, PHOTOGRAPHS[number % len(PHOTOGRAPHS)], names)
        picture.save(folder / f"{number}.jpg", quality=85)
        images.append(BoxedImage(f"{number}.jpg", picture.size, boxes))
    dataset = Dataset.from_images({image.name: folder / image.name for image in images}, tags)
    return dataset, BoxSet(CLASSES, tuple(images))
