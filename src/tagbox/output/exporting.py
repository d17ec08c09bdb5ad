"""Exports for other tools, from a run in memory or from its output folder."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from tagbox.data.images import Skipped
from tagbox.errors import InputError
from tagbox.formats import FORMATS, write_format
from tagbox.output.folder import check_output, finish_interrupted, staged_output
from tagbox.output.history import HISTORY, ProposedBoxes, read_history, remember, write_history
from tagbox.output.summary import read_findings
from tagbox.runner.findings import Findings

log = logging.getLogger(__name__)

VAL_SHARE = 0.2


def export_kind(name: str) -> str:
    """The kind of output folder that a format makes."""
    return f"{name} export"


def check_export(names: Iterable[str], min_score: float | None = None) -> None:
    """Refuse an unknown format or a score out of range."""
    for name in names:
        if name not in FORMATS:
            raise InputError(f"There is no format {name!r}. Choose from {', '.join(FORMATS)}.")
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"The least score must be from 0 to 1, not {min_score}.")


def write_export(findings: Findings, folder: Path, name: str, *, val: float, seed: int) -> tuple[Skipped, ...]:
    """Write the kept boxes and their images into an empty folder. Returns the images left out."""
    sources = {image.source.name: image.source for image in findings.images}
    left_out = tuple(write_format(name, findings.box_set(), sources, folder, val=val, seed=seed))
    if left_out:
        log.warning("Images left out of the %s export: %d, such as %s: %s.", name, len(left_out), *left_out[0])
    return left_out


def export_findings(
    findings: Findings, folder: Path, name: str, history: Sequence[ProposedBoxes], *, val: float, seed: int
) -> tuple[Skipped, ...]:
    """Make `folder` an export, whole or not at all. `history` begins with the boxes that it hands out."""
    with staged_output(folder, export_kind(name), inputs=findings.folders()) as staged:
        left_out = write_export(findings, staged, name, val=val, seed=seed)
        write_history(history, staged / HISTORY)
    for proposed in history[:1]:
        remember(proposed)
    return left_out


def export_output(
    output: Path,
    folder: Path,
    name: str,
    *,
    min_score: float | None = None,
    val: float = VAL_SHARE,
    seed: int = 0,
    images: Path | None = None,
) -> int:
    """Export what `annotate` or `predict` wrote to `output`. Returns how many images the export has.

    Args:
        images: Where the images are now, if they have moved.
    """
    check_export([name], min_score)
    check_output(folder, export_kind(name))
    finish_interrupted(output)
    file = "annotations.json" if min_score is None else "candidates.json"
    findings = read_findings(output, file, images).keeping(min_score)
    # The user may have edited annotations.json, and those edits must not be recorded as boxes of ours.
    history = ([] if min_score is None else [ProposedBoxes.of(findings)]) + read_history(output / HISTORY)
    return len(findings.images) - len(export_findings(findings, folder, name, history, val=val, seed=seed))
