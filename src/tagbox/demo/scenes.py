"""Badges in varied size, pose and light on parts of photographs that scikit-image ships."""

from functools import cache
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageEnhance, ImageFilter

from tagbox.core.boxes import BoxedImage, Boxes, BoxSet
from tagbox.core.geometry import intersection
from tagbox.demo.badges import SIDE, decoy, emblem

CLASS = "emblem"
SIZE_WH = (480, 360)
PHOTOGRAPHS = {
    "coffee": "Rachel Michetti, CC0",
    "chelsea": "Stefan van der Walt, CC0",
    "rocket": "SpaceX, public domain",
    "hubble_deep_field": "NASA, public domain",
    "brick": "CC0Textures, CC0",
    "grass": "linolafett, CC0",
    "gravel": "CC0Textures, CC0",
}
"""Functions of `skimage.data` whose pictures are in its wheel, with their credits."""


def write_scenes(folder: Path, tagged: int = 24, background: int = 16, seed: int = 0) -> BoxSet:
    """Write `emblem/` and `background/` into `folder`, and return the true boxes."""
    rng = np.random.default_rng(seed)
    images = []
    for subfolder, count in ((CLASS, tagged), ("background", background)):
        (folder / subfolder).mkdir(parents=True)
        for number in range(count):
            emblems = 0 if subfolder != CLASS else 2 if number % 5 == 4 else 1
            scene, xyxy = _scene(list(PHOTOGRAPHS)[number % len(PHOTOGRAPHS)], emblems, rng)
            name = f"{subfolder}/{number + 1:02}.jpg"
            scene.save(folder / name, quality=90)
            boxes = Boxes(np.array(xyxy), np.zeros(len(xyxy), int), np.ones(len(xyxy)))
            images.append(BoxedImage(name, SIZE_WH, boxes, (0,) if emblems else ()))
    return BoxSet((CLASS,), tuple(images))


def _scene(photograph: str, emblems: int, rng: np.random.Generator) -> tuple[Image.Image, list[list[int]]]:
    scene = _part(_photograph(photograph), rng)
    placed: list[list[int]] = []
    truth = []
    for rank in range(rng.integers(3, 5)):
        badge = _posed(emblem() if rank < emblems else decoy(rng), rng)
        if box := _free_place(badge.size, placed, rng):
            scene.paste(badge, (box[0], box[1]), badge)
            placed.append(box)
            truth += [box] * (rank < emblems)
    left, right = rng.uniform(0.8, 1.15, 2)
    light = rng.uniform(0.9, 1.1, 3) * np.linspace(left, right, SIZE_WH[0])[:, None]
    pixels = np.asarray(scene.filter(ImageFilter.GaussianBlur(0.5))) * light
    return Image.fromarray((pixels + rng.normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)), truth


@cache
def _photograph(name: str) -> Image.Image:
    return Image.fromarray(getattr(skimage.data, name)()).convert("RGB")


def _part(photograph: Image.Image, rng: np.random.Generator) -> Image.Image:
    size = np.array(SIZE_WH) * min(np.divide(photograph.size, SIZE_WH)) * rng.uniform(0.6, 1)
    corner = rng.uniform(0, np.array(photograph.size) - size)
    part = photograph.resize(SIZE_WH, box=(*corner.tolist(), *(corner + size).tolist()))
    return part.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if rng.random() < 0.5 else part


def _posed(badge: Image.Image, rng: np.random.Generator) -> Image.Image:
    """The badge foreshortened, turned, lit and scaled, and cut to what is visible."""
    badge = badge.resize((round(SIDE * rng.uniform(0.75, 1)), SIDE))
    badge = badge.rotate(rng.uniform(-30, 30), Image.Resampling.BICUBIC, expand=True)
    badge = ImageEnhance.Brightness(badge.crop(badge.getbbox())).enhance(rng.uniform(0.75, 1.1))
    side = int(rng.integers(65, 150))
    badge.thumbnail((side, side))
    return badge


def _free_place(size_wh: tuple[int, int], taken: list[list[int]], rng: np.random.Generator) -> list[int] | None:
    corners = rng.integers(0, np.subtract(SIZE_WH, size_wh), (100, 2))
    options = np.hstack([corners, corners + size_wh]).astype(float)
    free = options[~intersection(options, np.reshape(taken, (-1, 4)).astype(float)).any(1)]
    return free[0].astype(int).tolist() if len(free) else None
