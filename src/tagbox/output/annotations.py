"""The result of `fit` or `predict`."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from PIL import Image

from tagbox.core.boxes import Boxes, BoxSet
from tagbox.data.images import Skipped
from tagbox.data.sources import PathLike
from tagbox.errors import InputError, UnreadableImageError
from tagbox.formats.coco import write_coco
from tagbox.output.applying import corrected_findings
from tagbox.output.exporting import Export, ExportOptions, export_findings, kept_exports
from tagbox.output.folder import staged_output
from tagbox.output.handouts import Handout
from tagbox.output.history import History
from tagbox.output.manifest import write_manifest
from tagbox.output.model_file import write_model
from tagbox.output.sides import read_split, store_split
from tagbox.output.summary import is_preview, read_summary, write_summary
from tagbox.report.picture import draw_boxes
from tagbox.report.review import write_report
from tagbox.runner.findings import Findings
from tagbox.runner.model import Model

log = logging.getLogger(__name__)

ANNOTATIONS, PREDICTIONS = "annotations", "predictions"
"""The kinds of output folder."""


@dataclass(frozen=True, eq=False, repr=False)
class Annotations:
    """The boxes of each image, in the order given: index by position or by name to get plain arrays.

    An image that could not be read keeps its position, has no boxes and is listed in `skipped`.

    Attributes:
        findings: Everything that the run found.
        names: The name of each image.
        model: The model that was learned with these boxes, if any.
        history: The corrections that were learned from, which `save` stores.
    """

    findings: Findings
    names: tuple[str, ...]
    model: Model | None = None
    history: History | None = None

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Boxes]:
        return iter(self._by_name.values())

    def __getitem__(self, image: int | str) -> Boxes:
        return self._by_name[image if isinstance(image, str) else self.names[image]]

    def __repr__(self) -> str:
        return f"Annotations({len(self)} images, {sum(map(len, self))} boxes, classes={self.classes})"

    @cached_property
    def _by_name(self) -> dict[str, Boxes]:
        found = {image.source.name: image.boxes for image in self.findings.images}
        named, classes = dict.fromkeys(self.names, Boxes()) | found, self.classes
        return {name: replace(boxes, classes=classes) for name, boxes in named.items()}

    @property
    def classes(self) -> tuple[str, ...]:
        """The class names that labels index."""
        return tuple(item.name for item in self.findings.classes)

    @property
    def skipped(self) -> tuple[Skipped, ...]:
        """The files that were left out, with the cause of each."""
        return tuple(self.findings.skipped)

    @property
    def unresolved_classes(self) -> dict[str, str]:
        """The classes that could not be learned, with the cause of each."""
        return {item.name: item.unresolved for item in self.findings.classes if item.unresolved}

    def box_set(self, min_score: float | None = None) -> BoxSet:
        """The boxes that tagbox stands by, or all candidates that score at least `min_score`."""
        return self.findings.keeping(min_score).box_set()

    def rows(self) -> list[dict[str, str | float]]:
        """A row a box, as `pandas.DataFrame` and `csv.DictWriter` take them."""
        return [
            {"image": image, "class_name": name, "score": score, "x0": x0, "y0": y0, "x1": x1, "y1": y1}
            for image, boxes in self._by_name.items()
            for name, score, (x0, y0, x1, y1) in zip(
                boxes.class_names.tolist(), boxes.scores.tolist(), boxes.xyxy.tolist(), strict=True
            )
        ]

    def picture(self, image: int | str, *, side: int = 800) -> Image.Image:
        """An image, given by position or by name, with its boxes drawn. It is scaled to `side` on its longer side."""
        if not isinstance(side, int) or side < 1:
            raise InputError(f"side must be a whole number of pixels, at least 1, not {side!r}.")
        name = image if isinstance(image, str) else self.names[image]
        source = next((item.source for item in self.findings.images if item.source.name == name), None)
        if source is None:
            cause = dict(self.skipped).get(name, "no image has that name; choose from `names`")
            raise InputError(f"Cannot draw {name}: {cause}.")
        try:
            return draw_boxes(source, self[name], side)
        except UnreadableImageError as error:
            raise InputError(f"Cannot draw {name}: {error}. Put the image back as it was in the run.") from error

    def export(
        self,
        folder: PathLike,
        format: str,
        *,
        min_score: float | None = None,
        val: float | None = None,
        seed: int = 0,
        keep_incomplete: bool = False,
    ) -> tuple[Skipped, ...]:
        """Write the images and boxes for another tool. Returns the images that are left out as unfit for training.

        Args:
            folder: New, empty, or an earlier export in the same format.
            format: "coco", "yolo", "voc", "cvat", "label-studio" or "crops".
            min_score: As for `box_set`.
            val: The share of images that YOLO and VOC get for validation. By default the last one given, or 0.2.
            seed: Chooses among the images that have no side yet.
            keep_incomplete: Leave out only the images with a tag that has no box.
        """
        options, history = ExportOptions(format, min_score, val, seed, keep_incomplete), self.history or History()
        export = export_findings(self.findings, Path(folder).expanduser(), options, history.folder)
        history.handouts.append(export.handout)
        return export.left_out

    def save(
        self, folder: PathLike, formats: Sequence[str] = (), *, settings: Mapping[str, str | int | None] | None = None
    ) -> Annotations:
        """Write the output folder of `tagbox annotate` or `tagbox predict`, whole or not at all.

        The folder's corrections, class ids and split hold, and its exports are brought up to date.

        Args:
            folder: New, empty, or an earlier output folder.
            formats: Each is exported to a subfolder of its name. If one is empty, the rest is written before the error.
            settings: More settings for the summary.

        Returns:
            The annotations as they were written.
        """
        formats = [formats] if isinstance(formats, str) else formats
        folder, kind = Path(folder).expanduser(), PREDICTIONS if self.findings.predicted else ANNOTATIONS
        with staged_output(folder, kind, inputs=self.findings.folders()) as staged:
            check_preview(folder, is_preview(self.findings.settings))
            history = self.history.moved(folder) if self.history else History(folder)
            written, empty = replace(self, history=history).write_files(staged, folder, formats, settings or {})
        if self.history:
            self.history.stored_in(folder)
        report_empty(folder, empty, formats)
        return replace(self, findings=written)

    def write_files(
        self, staged: Path, final: Path, formats: Sequence[str], settings: Mapping[str, str | int | None]
    ) -> tuple[Findings, dict[str, str]]:
        """Fill `staged`, which is to become the output folder `final`. Most callers want `save`.

        Returns:
            The findings as they were written, and by subfolder why an export is empty.
        """
        history, split = self.history or History(final), read_split(final)
        findings = corrected_findings(
            self.findings.after(list(read_summary(final).get("classes", ()))), history.record()
        )
        for warning in findings.warnings:
            if warning not in self.findings.warnings:
                log.warning("%s", warning)
        kept = kept_exports(final, formats, int(findings.settings.get("seed") or 0))
        exports = {name: Export.of(findings, options) for name, options in kept.items()}
        write_coco(findings.box_set(), staged / "annotations.json")
        write_coco(findings.keeping(0).box_set(), staged / "candidates.json")
        if self.model:
            write_model(self.model, staged / "model.tagbox")
        write_summary(findings, staged, final, settings)
        write_report(findings, staged, final)
        for name, export in exports.items():
            (staged / name).mkdir()
            export.write(staged / name, split)
            write_manifest(staged / name, export.options.kind, asdict(export.options))
        home = final if final.exists() else staged
        history.store(home, [Handout.of(findings), *(export.handout for export in exports.values())])
        store_split(home, split)
        return findings, {name: cause for name, export in exports.items() if (cause := export.emptiness())}


def report_empty(folder: Path, empty: Mapping[str, str], formats: Sequence[str]) -> None:
    """An empty export is an error if it is among the `formats` that were asked for, and else a warning."""
    for name, cause in empty.items():
        if name in formats:
            raise InputError(f"{folder} is written, but its {name} export is empty: {cause}.")
        log.warning("The export %s is now empty: %s.", folder / name, cause)


def check_preview(folder: Path, preview: bool) -> None:
    """Refuse to replace a full run with one on a sample."""
    summary = read_summary(folder) if preview else {}
    if summary and not is_preview(summary["settings"]):
        raise InputError(f"{folder} holds a full run, which a preview must not replace. Choose another output folder.")
