"""What a run says before it starts and when it is done."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tagbox.cli.console import out, plural, print_table
from tagbox.data.dataset import Dataset
from tagbox.data.tags import tag_key
from tagbox.output.importing import Batch
from tagbox.output.record import Record
from tagbox.runner.findings import ClassFindings, Findings

MOST_LISTED = 5


def print_dataset(dataset: Dataset) -> None:
    """The classes and counts as they were understood."""
    classes = plural(len(dataset.classes), "class") if dataset.classes else "no tag, so your boxes name the classes"
    out.print(f"Found {plural(len(dataset), 'image')} and {classes}.")
    if columns := dataset.columns:
        out.print(f"Took the images from {_listed(columns.images)} and the tags from {_listed(columns.tags)}.")
    counts = dataset.tags.sum(0)
    rows = [*zip(dataset.classes, counts, strict=True), ("(background)", dataset.is_background.sum())]
    print_table(["Class", "Images"], rows + [("(unsorted)", len(dataset.unsorted))] * bool(dataset.unsorted))
    for name, count in zip(dataset.classes, counts, strict=True):
        if count == len(dataset):
            out.print(f"Every image shows '{name}'. Photos without it (--background) would give better boxes.")
    out.print()


def print_batches(batches: Sequence[Batch], findings: Findings) -> None:
    """What each file of corrections added, and the tags that they removed."""
    for batch in batches:
        added = Record(batch.acts).standing.values()
        kinds = Counter(
            "absent" if not rows else "confirmed" if name in act.confirmed else "drawn" for name, rows, act in added
        )
        counts = ", ".join(f"{kinds[kind]:,} {kind}" for kind in ("drawn", "confirmed", "absent") if kinds[kind])
        images = plural(len({item.act.digest for item in added}), "image")
        said = f"added {plural(len(added), 'correction')} in {images} ({counts})" if added else "nothing new"
        said += f", in place of {plural(batch.replaced, 'earlier one')}" if batch.replaced else ""
        said += f"; {plural(batch.undone, 'image')} not done yet" if batch.undone else ""
        out.print(f"{batch.source}: {said}.")
    new = Record([act for batch in batches for act in batch.acts]).standing
    removed = [(image, name) for image, name in findings.removed_tags() if (image.digest, tag_key(name)) in new]
    _print_some("Tags that this removed", [f"{image.source.name} ({name})" for image, name in removed])
    if batches:
        out.print()


def print_outcome(findings: Findings, folder: Path) -> None:
    """The counts of each class, what needs a look, and where to look."""
    counts, waiting = findings.counts(), findings.waiting()
    rows = [
        (item.name, count.boxed, count.boxes, _percent(item, estimate), _percent(item, item.misses))
        for item, count, estimate in zip(findings.classes, counts, findings.estimates(), strict=True)
    ]
    header = ["Class", "Images with a box", "Boxes", "Likely right"]
    header += ["Expected misses"] * bool(findings.predicted or waiting)
    print_table(header, [row[: len(header)] for row in rows])
    out.print()
    if waiting:
        boxed = sum(bool(image.kept.any()) for image in waiting)
        out.print(f"Predicted the boxes of {plural(len(waiting), 'unsorted image')}, and found some in {boxed:,}.")
    if waiting and (few := [item.name for item in findings.classes if item.by_box_score]):
        out.print(
            f"Few images are known to lack {_listed(few)}, so no unsorted one counts as background until reviewed."
        )
    if screened := sum(image.screened for image in findings.images):
        out.print(f"{plural(screened, 'background image')} looked like no class at a glance, and got no closer look.")
    if unsure := findings.unsure():
        out.print(
            f"Many boxes of {_listed(unsure)} may be wrong. Draw a few boxes, in about five images a class, "
            "and the rest follow."
        )
    if corrected := sum(bool(image.corrected) for image in findings.images):
        out.print(f"Kept and learned from your own boxes in {plural(corrected, 'image')}.")
    _print_some("Skipped", [f"{name}: {cause}" for name, cause in findings.skipped])
    _print_some("Unresolved, as no box was found", [f"{name} ({label})" for name, label in findings.unresolved()])
    if findings.doubts:
        out.print(f"{plural(len(findings.doubts), 'tag')} may be wrong or missing; see the report.")
    boxes = plural(sum(count.boxes for count in counts), "box")
    out.print(f"Wrote {boxes} for {plural(len(findings.images), 'image')} to {folder / 'annotations.json'}")
    out.print(f"To look at them, open {folder / 'report.html'}")
    out.print(f"To correct them, run: tagbox review {shlex.quote(str(folder))}")


def _percent(item: ClassFindings, share: float | None) -> str:
    return "unresolved" if item.unresolved else "-" if share is None else f"{share:.0%}"


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
    return ", ".join(map(repr, names[:MOST_LISTED])) + more


def _print_some(title: str, lines: Sequence[str]) -> None:
    if lines:
        more = [f"and {len(lines) - MOST_LISTED:,} more, listed in summary.json"] if len(lines) > MOST_LISTED else []
        out.print("\n  ".join([f"{title} ({len(lines):,}):", *lines[:MOST_LISTED], *more]))
