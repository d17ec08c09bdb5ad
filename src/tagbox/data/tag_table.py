"""Tags from a table."""

import csv
from collections.abc import Collection, Sequence
from pathlib import Path

from tagbox.data.images import Skipped
from tagbox.data.tags import Tagging


def tags_from_table(
    path: Path, root: Path, names: Sequence[str], background: Collection[str]
) -> tuple[Tagging, list[Skipped]]:
    tagging: Tagging = {}
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            tagging.setdefault(row["image"], set()).update(filter(None, [row["label"]]))
    return tagging, []
