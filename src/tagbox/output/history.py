"""The boxes that tagbox has handed out, kept so that they are recognised when a review tool hands them back.

Each is stored twice: in its output folder, which outlives the cache, and in the cache, which any later run can find.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tagbox.core.files import atomic_path, cache_folder
from tagbox.runner.findings import Findings

HISTORY = ".tagbox-history"
VERSION = 1
MOST_IN_FOLDER = 20
MOST_IN_CACHE = 100

Key = tuple[str, str]
"""An image's digest and a class name."""
Rows = list[list[float]]
"""Boxes as lists of `xyxy`."""


@dataclass(frozen=True)
class ProposedBoxes:
    """The boxes of one run or export. `corrected` names those that were the user's own, even if there are none."""

    boxes: dict[Key, Rows]
    corrected: frozenset[Key] = frozenset()

    @classmethod
    def of(cls, findings: Findings) -> ProposedBoxes:
        """The kept boxes of a run."""
        boxes: dict[Key, Rows] = {}
        corrected = set()
        for image in findings.images:
            xyxy, labels = image.candidates.xyxy[image.kept], image.candidates.labels[image.kept]
            for label in sorted({*labels.tolist(), *image.corrected}):
                key = image.digest, findings.classes[label].name
                boxes[key] = xyxy[labels == label].round(6).tolist()
                if label in image.corrected:
                    corrected.add(key)
        return cls(boxes, frozenset(corrected))


def write_history(history: Sequence[ProposedBoxes], path: Path) -> None:
    """Store the first few of `history`, which run from new to old."""
    path.write_bytes(_encode(history[:MOST_IN_FOLDER]))


def read_history(path: Path) -> list[ProposedBoxes]:
    """The proposals in a file: none if it is missing, damaged or of another version."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        content = json.loads(path.read_bytes())
        if content["version"] == VERSION:
            return [
                ProposedBoxes(
                    {(digest, name): rows for digest, name, _, rows in entries},
                    frozenset((digest, name) for digest, name, corrected, _ in entries if corrected),
                )
                for entries in content["handouts"]
            ]
    return []


def remember(proposed: ProposedBoxes) -> None:
    """Add proposed boxes to the cache. The output folder has them too, so a failure here does not fail the run."""
    content = _encode([proposed])
    with suppress(OSError):
        with atomic_path(cache_folder() / "history" / f"{hashlib.sha256(content).hexdigest()[:32]}.json") as partial:
            partial.write_bytes(content)
        for path in _newest_first(_cached())[MOST_IN_CACHE:]:
            path.unlink()


def recall(digests: set[str], near: Iterable[Path]) -> list[ProposedBoxes]:
    """The proposals that concern any of the images, newest first.

    Args:
        near: Files or folders. Output folders at, above or beside them are searched, as well as the cache.
    """
    paths = {*_cached(), *(path for place in near for path in _around(place.resolve()))}
    history = (proposed for path in _newest_first(paths) for proposed in read_history(path))
    return [proposed for proposed in history if any(digest in digests for digest, _ in proposed.boxes)]


def _encode(history: Iterable[ProposedBoxes]) -> bytes:
    entries = [[[*key, key in item.corrected, rows] for key, rows in item.boxes.items()] for item in history]
    return json.dumps({"version": VERSION, "handouts": entries}).encode()


def _cached() -> Iterator[Path]:
    return (cache_folder() / "history").glob("*.json")


def _around(place: Path) -> Iterator[Path]:
    yield from (folder / HISTORY for folder in (place, *place.parents))
    with suppress(OSError):
        yield from [folder / HISTORY for folder in place.parent.iterdir()]


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    dated = []
    for path in paths:
        with suppress(OSError):
            dated.append((path.stat().st_mtime_ns, path))
    return [path for _, path in sorted(dated, reverse=True)]
