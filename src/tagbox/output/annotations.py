"""The result of `fit` or `predict`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from tagbox.core.boxes import Boxes, BoxSet
from tagbox.data.images import Skipped
from tagbox.data.sources import PathLike
from tagbox.formats.coco import write_coco
from tagbox.output.applying import corrected_findings
from tagbox.output.exporting import VAL_SHARE, check_export, export_findings, export_kind, write_export
from tagbox.output.folder import staged_output
from tagbox.output.history import HISTORY, ProposedBoxes, read_history, write_history
from tagbox.output.lasting import RECORD
from tagbox.output.manifest import write_manifest
from tagbox.output.model_file import write_model
from tagbox.output.record import read_record
from tagbox.output.summary import write_summary
from tagbox.report.review import write_report
from tagbox.runner.findings import Findings
from tagbox.runner.model import Model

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
    """

    findings: Findings
    names: tuple[str, ...]
    model: Model | None = None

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
        return dict.fromkeys(self.names, Boxes()) | {image.source.name: image.boxes for image in self.findings.images}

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

    def export(
        self, folder: PathLike, format: str, *, min_score: float | None = None, val: float = VAL_SHARE, seed: int = 0
    ) -> tuple[Skipped, ...]:
        """Write the images and boxes for another tool. Returns the images that the format leaves out.

        Args:
            folder: New, empty, or an earlier export in the same format.
            format: "coco", "yolo", "voc", "cvat", "label-studio" or "crops".
            min_score: As for `box_set`.
            val: The share of images that YOLO gets for validation.
            seed: Chooses those images.
        """
        check_export([format], min_score)
        findings = self.findings.keeping(min_score)
        return export_findings(
            findings, Path(folder).expanduser(), format, [ProposedBoxes.of(findings)], val=val, seed=seed
        )

    def save(
        self, folder: PathLike, formats: Sequence[str] = (), *, settings: Mapping[str, str | int | None] | None = None
    ) -> None:
        """Write the output folder of `tagbox annotate` or `tagbox predict`, whole or not at all.

        Args:
            folder: New, empty, or an earlier output folder.
            formats: Each is exported to a subfolder of its name.
            settings: More settings for the summary.
        """
        formats = [formats] if isinstance(formats, str) else list(dict.fromkeys(formats))
        check_export(formats)
        folder, kind = Path(folder).expanduser(), PREDICTIONS if self.findings.predicted else ANNOTATIONS
        with staged_output(folder, kind, inputs=self.findings.folders()) as staged:
            findings = corrected_findings(self.findings, read_record(folder)) if (folder / RECORD).exists() else None
            replace(self, findings=findings or self.findings).write_files(staged, folder, formats, settings or {})

    def write_files(
        self, staged: Path, final: Path, formats: Sequence[str], settings: Mapping[str, str | int | None]
    ) -> None:
        """Fill `staged`, which is to become the output folder `final`. Most callers want `save`."""
        findings = self.findings
        write_coco(self.box_set(), staged / "annotations.json")
        write_coco(self.box_set(0), staged / "candidates.json")
        if self.model:
            write_model(self.model, staged / "model.tagbox")
        write_summary(findings, staged, final, settings)
        write_report(findings, staged)
        for name in formats:
            (staged / name).mkdir()
            write_export(findings, staged / name, name, val=VAL_SHARE, seed=int(findings.settings.get("seed") or 0))
            write_manifest(staged / name, export_kind(name))
        latest = ProposedBoxes.of(findings)
        write_history([latest, *(item for item in read_history(final / HISTORY) if item != latest)], staged / HISTORY)
