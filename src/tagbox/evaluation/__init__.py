"""Scores of predicted boxes against true ones."""

from pathlib import Path

from tagbox.core.boxes import BoxSet
from tagbox.data.sources import PathLike
from tagbox.evaluation.scores import ClassScores, Evaluation, Figures, score_boxes
from tagbox.formats.reading import as_truth, read_boxes

__all__ = ["ClassScores", "Evaluation", "Figures", "evaluate"]


def evaluate(predicted: BoxSet | PathLike, truth: BoxSet | PathLike, candidates: BoxSet | None = None) -> Evaluation:
    """Score boxes against true ones. Images are matched by name, and classes by name in any case.

    Args:
        predicted: Boxes, or a path that `read_boxes` takes.
        truth: Likewise.
        candidates: The predicted boxes and lower scorers too, to rank for AP. An output folder brings its own.
    """
    if not isinstance(predicted, BoxSet):
        if candidates is None and (listed := Path(predicted).expanduser() / "candidates.json").is_file():
            candidates = read_boxes(listed)
        predicted = read_boxes(predicted)
    return score_boxes(predicted, as_truth(truth), candidates)
