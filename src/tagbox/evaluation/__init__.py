"""Scores of predicted boxes against true ones."""

from tagbox.evaluation.scores import ClassScores, Evaluation, Figures
from tagbox.evaluation.scores import score_boxes as evaluate

__all__ = ["ClassScores", "Evaluation", "Figures", "evaluate"]
