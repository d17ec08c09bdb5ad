"""The page of a partition: each part's most typical images, with the contexts side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from tagbox.data.arrays import Floats, Ints
from tagbox.data.images import ImageSource, Skipped
from tagbox.report.pages import data_url, thumbnail, write_page

TYPICAL = 12
SIDE = 200


@dataclass(frozen=True, eq=False)
class ImageSplit:
    """The parts that one context gives.

    Attributes:
        context: Its name.
        context_size: How many of its images were used.
        table: The name of the file that lists the parts.
        labels: Each image's part. Part 0 is the largest.
        margins: How far each image's score for its part is above that for the next best.
    """

    context: str
    context_size: int
    table: str
    labels: Ints
    margins: Floats

    def parts(self) -> dict[str, Ints]:
        """The indices of each part's images, the most typical first, by the part's name."""
        order = np.argsort(-self.margins, kind="stable")
        return {f"part-{part + 1}": order[self.labels[order] == part] for part in np.unique(self.labels)}


def write_partition_page(
    path: Path, images: Sequence[ImageSource], splits: Sequence[ImageSplit], skipped: Sequence[Skipped]
) -> None:
    """Write one self-contained page."""
    picture = cache(lambda index: data_url(thumbnail(images[index], SIDE)))
    write_page("partition.html", path, images=images, splits=splits, skipped=skipped, picture=picture, typical=TYPICAL)
