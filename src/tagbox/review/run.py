"""The run under review: read from its output folder, and written back to it."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tagbox.errors import TagboxError
from tagbox.output.annotations import Annotations
from tagbox.output.folder import finish_interrupted
from tagbox.output.manifest import Manifest
from tagbox.output.record import Record, read_record
from tagbox.output.summary import read_findings, read_summary, still_there
from tagbox.runner.findings import Findings
from tagbox.runner.model import Model


class Origin(NamedTuple):
    """The run that a prediction's model was learned in, and its corrections."""

    findings: Findings
    record: Record


@dataclass(frozen=True, eq=False)
class Run:
    """What `annotate` or `predict` found, or what has been learned from that since.

    Attributes:
        listed: How many images the folder lists. `findings` lacks those that are gone.
        origin: Of a prediction, if its model's output folder and photos are at hand.
        model: The one that has been learned since, if any.
        partial: Whether the last learning was a quick one, or reached only a batch of the images.
    """

    findings: Findings
    listed: int
    origin: Origin | None = None
    model: Model | None = None
    partial: bool = False

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The class names that labels index."""
        return tuple(item.name for item in self.findings.classes)

    @cached_property
    def digests(self) -> Mapping[str, str]:
        """By the images' names."""
        return {image.source.name: image.digest for image in self.findings.images}

    @property
    def method(self) -> str:
        """The name of the method."""
        return str(self.findings.settings.get("method"))

    @property
    def false_alarms(self) -> float | None:
        """The share that a prediction was asked for, if any."""
        share = self.findings.settings.get("false_alarms")
        return None if share is None else float(share)

    @property
    def seed(self) -> int:
        """That of the run which learned the model."""
        return int((self.origin or self).findings.settings.get("seed") or 0)


def read_run(folder: Path, photos: Path | None) -> Run:
    """The photos are not read, so that a large run opens at once. Each is checked when it is shown or saved."""
    finish_interrupted(folder)
    findings = read_findings(folder, photos, quick=True)
    return Run(findings, read_summary(folder)["counts"]["images"], _origin(folder, findings))


def write_run(run: Run, staged: Path, final: Path, manifest: Manifest, formats: Sequence[str]) -> dict[str, str]:
    """Fill `staged`, which is to replace the output folder `final`. Returns by subfolder why an export is empty.

    What else the folder's `manifest` claims is carried over: a model that was not learned anew, or the demo's photos.
    """
    _, empty = Annotations(still_there(run.findings), (), run.model).write_files(staged, final, formats, {})
    written = {path.name for path in staged.iterdir()}
    for name in manifest.files:
        if name.partition("/")[0] not in written and (final / name).is_file():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(final / name, staged / name)
    return empty


def _origin(folder: Path, findings: Findings) -> Origin | None:
    """The model's path is as the user typed it, most likely here or beside the output folder."""
    model, wanted = findings.settings.get("model"), [item.name for item in findings.classes]
    for path in (base / str(model) for base in (folder.parent, Path.cwd()) if model):
        with suppress(TagboxError, OSError):
            origin = path if path.is_dir() else path.parent
            learned = read_findings(origin, quick=True)
            alike = [item.name for item in learned.classes] == wanted
            if alike and not learned.predicted and learned.settings.get("method") == findings.settings.get("method"):
                return Origin(learned, read_record(origin))
    return None
