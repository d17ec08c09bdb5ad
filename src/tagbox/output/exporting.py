"""Exports for other tools, from a run in memory or from its output folder."""

import json
import logging
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec

from tagbox.core.boxes import BoxSet
from tagbox.core.files import OUTPUT_MARKER
from tagbox.data.images import Skipped
from tagbox.errors import InputError
from tagbox.formats.reading import read_boxes
from tagbox.formats.writing import FOR_TRAINING, WITH_SPLIT, check_format, write_format
from tagbox.output.applying import corrected_findings
from tagbox.output.folder import check_output, edited_files, finish_interrupted, staged_output
from tagbox.output.handouts import Handout, add_handouts
from tagbox.output.history import History
from tagbox.output.manifest import read_manifest, written_files
from tagbox.output.sides import Split, read_split, store_split
from tagbox.output.summary import read_findings
from tagbox.runner.completeness import incomplete_images
from tagbox.runner.findings import Findings

log = logging.getLogger(__name__)

LEFT_OUT = "left-out.json"


@dataclass(frozen=True)
class ExportOptions:
    """How to export. See `Annotations.export`."""

    format: str
    min_score: float | None = None
    val: float | None = None
    seed: int = 0
    keep_incomplete: bool = False

    def __post_init__(self) -> None:
        check_format(self.format)
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise InputError(f"The least score must be from 0 to 1, not {self.min_score}.")
        if self.val is not None and not 0 <= self.val < 1:
            raise InputError(f"The validation share must be at least 0 and below 1, such as 0.2; not {self.val}.")

    @property
    def kind(self) -> str:
        """The kind of output folder that it makes."""
        return f"{self.format} export"


@dataclass(frozen=True, eq=False)
class Export:
    """What an export holds.

    Attributes:
        findings: With the exported boxes as the kept ones.
        left_out: The images that are not fit for training, with the cause.
    """

    options: ExportOptions
    findings: Findings
    handout: Handout
    left_out: tuple[Skipped, ...]

    @classmethod
    def of(cls, findings: Findings, options: ExportOptions) -> Export:
        """Choose the boxes and images."""
        unfit = incomplete_images(findings, options.min_score, strict=not options.keep_incomplete)
        chosen = findings.keeping(options.min_score)
        return cls(options, chosen, Handout.of(chosen), tuple(unfit) if options.format in FOR_TRAINING else ())

    def emptiness(self) -> str | None:
        """Why there is nothing to export, if so. Clean images alone make a training export only if no other is left."""
        names = {item.name for item in self.left_out}
        if any(image.kept.any() for image in self.findings.images if image.source.name not in names):
            return None
        if self.left_out:
            name, cause = self.left_out[0]
            return (
                f"no image with a box is believed complete ({len(names)} are left out, such as {name}: {cause}). "
                "Review some, or see --min-score and --keep-incomplete of `tagbox export`"
            )
        return "there is no box to cut out" if self.options.format == "crops" else None

    def write(self, folder: Path, split: Split) -> None:
        """Fill an empty folder. Images that are new to `split` are added to it."""
        name, boxes, names = self.options.format, self.findings.box_set(), {item.name for item in self.left_out}
        if not self.emptiness():
            val = split.assign(self.findings, names, self.options.val, self.options.seed) if name in WITH_SPLIT else ()
            boxes = BoxSet(boxes.classes, tuple(replace(image, handout=self.handout.id) for image in boxes.images))
            sources = {image.source.name: image.source for image in self.findings.images}
            write_format(name, boxes, sources, folder, val=val, left_out=names)
        if self.left_out:
            listing = [{"image": image, "cause": cause} for image, cause in self.left_out]
            (folder / LEFT_OUT).write_text(json.dumps(listing, indent=1) + "\n", encoding="ascii")
            log.warning(
                "Left %d of %d images out of the %s export, as their boxes may be incomplete; its %s lists them. "
                "The first is %s: %s.",
                *(len(names), len(boxes.images), name, LEFT_OUT, *self.left_out[0]),
            )


def kept_exports(output: Path, formats: Iterable[str], seed: int) -> dict[str, ExportOptions]:
    """By subfolder, the exports that a run in `output` is to write: those that are there, and `formats`."""
    manifest, kept = read_manifest(output), {}
    for folder in sorted(path.parent for path in output.glob(f"*/{OUTPUT_MARKER}")):
        own, claimed = read_manifest(folder), manifest and folder.name in manifest.folders
        if own and own.options and not claimed and edited_files(written_files(folder)):
            log.warning("%s has been edited, so it is not brought up to date.", folder)
        elif own and (own.options or claimed):
            fields = own.options or {"format": own.kind.removesuffix(" export"), "seed": seed}
            kept[folder.name] = msgspec.convert(fields, ExportOptions)
    return kept | {
        name: ExportOptions(name, seed=seed) for name in formats if name not in kept or kept[name].format != name
    }


def export_findings(findings: Findings, folder: Path, options: ExportOptions, output: Path | None) -> Export:
    """Make `folder` an export, whole or not at all.

    The split and the handout are stored in the run's `output` folder, or else in the export itself.
    """
    export = Export.of(findings, options)
    if cause := export.emptiness():
        raise InputError(f"The {options.format} export would be empty: {cause}.")
    home = output if output and output.is_dir() else folder
    kept = asdict(options) if folder.resolve().parent == home.resolve() else None
    with staged_output(folder, options.kind, inputs=findings.folders(), options=kept) as staged:
        split = read_split(home)
        export.write(staged, split)
        if home.exists() and not os.access(home, os.W_OK):
            log.warning("%s is read-only, so it keeps no record of this export's boxes and split.", home)
        else:
            add_handouts(home if home.exists() else staged, [export.handout])
            store_split(home if home.exists() else staged, split)
    return export


def export_output(
    output: Path,
    folder: Path,
    name: str,
    *,
    min_score: float | None = None,
    val: float | None = None,
    seed: int = 0,
    keep_incomplete: bool = False,
    images: Path | None = None,
) -> int:
    """Export what `annotate` or `predict` wrote to `output`, as corrected since. Returns how many images it has.

    Args:
        images: Where the images are now, if they have moved.
    """
    options = ExportOptions(name, min_score, val, seed, keep_incomplete)
    check_output(folder, options.kind)
    finish_interrupted(output)
    findings, history = read_findings(output, images), History(output.resolve())
    file, manifest = output / "annotations.json", read_manifest(output)
    if manifest and not manifest.files[file.name].matches(file):  # Edits made by hand are corrections too.
        unsorted = {image.source.name for image in findings.waiting()}
        history.add([(file, read_boxes(file))], findings.images, [item.name for item in findings.classes], unsorted)
    export = export_findings(corrected_findings(findings, history.record()), folder, options, output)
    return len(findings.images) - len(export.left_out)
