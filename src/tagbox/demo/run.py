"""Generating the demo's set, annotating it and scoring the boxes."""

from dataclasses import replace
from pathlib import Path

from tagbox.annotator import Annotator
from tagbox.data.dataset import Dataset
from tagbox.demo.scenes import PHOTOGRAPHS, write_scenes
from tagbox.evaluation import Evaluation, evaluate
from tagbox.formats.coco import write_coco
from tagbox.output.folder import staged_output
from tagbox.runner.findings import Findings

NOTICE = "The demo's data is generated: an invented emblem and decoys, pasted on photographs from scikit-image."


def run_demo(folder: Path, method: str = "accurate") -> tuple[Findings, Evaluation]:
    """Write an output folder that also holds `photos/` and their true boxes, which the method never sees."""
    with staged_output(folder, "demo") as staged:
        truth = write_scenes(staged / "photos")
        annotations = Annotator(method).fit(Dataset.from_folder(staged / "photos")).annotations_
        findings = annotations.findings
        findings = replace(findings, root=folder.resolve() / "photos", warnings=[NOTICE, *findings.warnings])
        replace(annotations, findings=findings).write_files(staged, folder, (), {})
        write_coco(truth, staged / "truth.json")
        credits = [f"skimage.data.{name}: {credit}" for name, credit in PHOTOGRAPHS.items()]
        (staged / "CREDITS.txt").write_text("\n".join([NOTICE, "", *credits, ""]), encoding="ascii")
    return findings, evaluate(annotations.box_set(), truth, annotations.box_set(0))
