"""What a run found, as plain data for output folders and reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tagbox.data.arrays import Pixels


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A row of pictures that shows something a method learned about a class.

    Attributes:
        title: What the row shows.
        colours: RGB swatches.
        crops: Regions, each the index of one of the task's images and `xyxy` in pixels of the original.
    """

    title: str
    colours: tuple[tuple[int, int, int], ...] = ()
    crops: tuple[tuple[int, tuple[float, float, float, float]], ...] = ()


@dataclass(frozen=True, eq=False)
class Evidence:
    """Small grey maps, by name, that each cover a whole image: 255 where it looks like the class."""

    maps: Mapping[str, Pixels] = field(default_factory=dict)
