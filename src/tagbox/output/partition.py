"""The output folder of `tagbox partition`."""

import csv
from pathlib import Path

from tagbox.output.folder import staged_output
from tagbox.partition.images import ImageSplit, Partition
from tagbox.report.partition import write_partition_page

OUTPUT_KIND = "partition"
PAGE = "report.html"


def write_partition(partition: Partition, folder: Path) -> None:
    """Write a table of tags for each split, and a page that shows them side by side."""
    with staged_output(folder, OUTPUT_KIND) as staged:
        for split in partition.splits:
            _write_table(partition, split, staged / split.table)
        write_partition_page(staged / PAGE, partition)


def _write_table(partition: Partition, split: ImageSplit, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "label", "margin"])
        for part, members in split.parts().items():
            # With "./" before it, a name is the same path and no formula to a spreadsheet.
            names = (partition.images[index].name for index in members)
            for name, margin in zip(names, split.margins[members], strict=True):
                table.writerow([f"./{name}" if name[0] in "=+-@\t\r" else name, part, f"{margin:.3f}"])
