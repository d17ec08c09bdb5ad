"""An image with its boxes, for where no browser runs `static/drawing.js`. Labels are placed by that script's rules."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tagbox.core.arrays import Floats
from tagbox.core.boxes import Boxes
from tagbox.core.geometry import intersection
from tagbox.data.images import ImageSource, read_image

LINE = 2
LABEL_HEIGHT = 17
GAP = 3
SMALL = 5 * LABEL_HEIGHT
"""No label may cover a box whose shorter side is below this."""


def draw_boxes(source: ImageSource, boxes: Boxes, side: int) -> Image.Image:
    """The upright image, scaled to `side` on its longer side, with its boxes and below it a key to their colours."""
    rgb, size_wh = read_image(source, side)
    scale = side / max(size_wh)
    picture = Image.fromarray(rgb).resize((max(1, round(size_wh[0] * scale)), max(1, round(size_wh[1] * scale))))
    draw, xyxy = ImageDraw.Draw(picture), (boxes.xyxy * scale).round()
    colours = [_colour(label, len(boxes.classes)) for label in boxes.labels.tolist()]
    for (x0, y0, x1, y1), colour in zip(xyxy.tolist(), colours, strict=True):
        # The line lies outside the box, so that it covers nothing of the object, unless it would leave the picture.
        left, top = max(x0 - LINE, 0), max(y0 - LINE, 0)
        right, bottom = max(left, min(x1 + LINE, picture.width) - 1), max(top, min(y1 + LINE, picture.height) - 1)
        draw.rectangle((left - 1, top - 1, right + 1, bottom + 1), outline="black")
        draw.rectangle((left, top, right, bottom), outline=colour, width=LINE)
    texts = [f"{name} {score:.2f}" for name, score in zip(boxes.class_names, boxes.scores, strict=True)]
    for row, xy in _label_places(xyxy, list(map(_width, texts)), picture.size):
        _label(draw, xy, texts[row], colours[row])
    return _with_key(picture, dict(sorted(zip(boxes.class_names.tolist(), colours, strict=True))))


def _label_places(xyxy: Floats, widths: list[int], size_wh: tuple[int, int]) -> Iterator[tuple[int, tuple[int, int]]]:
    """Above or below each box, where the label covers no small box and no other label, or else nowhere.

    A box that is much narrower than its label gets none, since the label could hide a neighbour that has no box.
    """
    taken = xyxy[(xyxy[:, 2:] - xyxy[:, :2]).min(axis=1) < SMALL]
    for row, ((x0, y0, x1, y1), width) in enumerate(zip(xyxy.astype(int).tolist(), widths, strict=True)):
        left = max(min(x0 - LINE, size_wh[0] - width), 0)
        for top in (y0 - GAP - LABEL_HEIGHT, y1 + GAP) if width <= 1.3 * (x1 - x0) else ():
            spot = np.array([[left, top, left + width, top + LABEL_HEIGHT]], float)
            if 0 <= top <= size_wh[1] - LABEL_HEIGHT and not intersection(spot, taken).any():
                taken = np.vstack([taken, spot])
                yield row, (left, top)
                break


def _with_key(picture: Image.Image, colours: dict[str, str]) -> Image.Image:
    """The key names the classes of the boxes that have no label."""
    places, x, y = [], GAP, picture.height + GAP
    for name in colours:
        if x > GAP and x + _width(name) > picture.width:
            x, y = GAP, y + LABEL_HEIGHT + GAP
        places.append((x, y))
        x += _width(name) + GAP
    page = Image.new("RGB", (picture.width, y + LABEL_HEIGHT + GAP if colours else picture.height), "white")
    page.paste(picture)
    for xy, (name, colour) in zip(places, colours.items(), strict=True):
        _label(ImageDraw.Draw(page), xy, name, colour)
    return page


def _label(draw: ImageDraw.ImageDraw, xy: tuple[int, int], text: str, colour: str) -> None:
    x, y = xy
    draw.rounded_rectangle((x, y, x + _width(text) - 1, y + LABEL_HEIGHT - 1), GAP, colour)
    draw.text((x + GAP, y + LABEL_HEIGHT / 2), text, "black", _font(), anchor="lm")


def _width(text: str) -> int:
    return round(_font().getlength(text)) + 2 * GAP


def _colour(label: int, classes: int) -> str:
    """Hues are spread evenly, and neighbours differ in lightness too."""
    return f"hsl({(140 + 360 * label // classes) % 360}, 95%, {72 if label % 2 else 60}%)"


@cache
def _font() -> ImageFont.FreeTypeFont:
    """Pillow's own font lacks most accents, and all of Greek and Cyrillic."""
    from matplotlib import get_data_path

    return ImageFont.truetype(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 12)
