"""The page of a partition: each part's most typical images, with the contexts side by side."""

from functools import cache
from pathlib import Path

from tagbox.partition.images import Partition
from tagbox.report.pages import data_url, thumbnail, write_page

TYPICAL = 12
SIDE = 200


def write_partition_page(path: Path, partition: Partition) -> None:
    """Write one self-contained page."""
    picture = cache(lambda index: data_url(thumbnail(partition.images[index], SIDE)))
    write_page("partition.html", path, **vars(partition), picture=picture, typical=TYPICAL)
