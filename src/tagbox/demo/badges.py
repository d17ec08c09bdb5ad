"""An invented emblem, and decoys that share its style and some of its colours."""

import numpy as np
from PIL import Image, ImageDraw

SIDE = 256
_TEAL, _ORANGE, _CREAM, _NAVY = "#00a39b", "#ff7a1a", "#fff6dc", "#14284b"
_DECOY_COLOURS = (_CREAM, _NAVY, "#d62f4b", "#7a4fd0", "#f2c80f", "#3c78e0", "#5c9e31", "#e069b4")


def emblem() -> Image.Image:
    """A teal shield with an orange sun over two waves, on a clear ground."""
    badge = Image.new("RGBA", (SIDE, SIDE))
    draw = ImageDraw.Draw(badge)
    shield = [(128, 4), (232, 36), (226, 150), (188, 212), (128, 252), (68, 212), (30, 150), (24, 36)]
    draw.polygon(shield, _TEAL, _CREAM, 11)
    angles, radii = np.arange(20) * np.pi / 10, np.tile([56, 34], 10)
    draw.polygon(np.column_stack([128 + radii * np.sin(angles), 92 - radii * np.cos(angles)]).ravel().tolist(), _ORANGE)
    draw.circle((128, 92), 15, _CREAM)
    for height, reach, colour in ((164, 64, _CREAM), (194, 42, _NAVY)):
        across = np.linspace(-reach, reach, 40)
        wave = np.column_stack([128 + across, height + 7 * np.sin(across / 7)])
        draw.line(wave.ravel().tolist(), colour, 12, "curve")
    return badge


def decoy(rng: np.random.Generator) -> Image.Image:
    """A badge of random shapes and colours."""
    badge = Image.new("RGBA", (SIDE, SIDE))
    draw = ImageDraw.Draw(badge)
    ground, rim, figure, centre = map(str, rng.choice(_DECOY_COLOURS, 4, replace=False))
    for layers in ([(126, rim), (110, ground)], [(56, figure), (24, centre)]):
        corners, turn = int(rng.choice([4, 5, 6, 8, 40])), float(rng.uniform(0, 360))
        for radius, colour in layers:
            draw.regular_polygon((128, 128, radius), corners, turn, colour)
    return badge
