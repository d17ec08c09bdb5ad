"""Overlap-recall curves, as Ries et al. plot them."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tagbox.core.files import atomic_path
from tagbox.errors import InputError
from tagbox.evaluation import Evaluation

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_CREATOR = "tagbox overlap-recall plot"
"""Stands in the metadata of every plot, so that a later one replaces no other file."""
_MOST_CLASSES = 20
_COLOURS = [colormaps["tab20"](index) for index in (*range(0, 20, 2), *range(1, 20, 2))]


def plot_classes(evaluation: Evaluation, path: Path) -> None:
    """Save the mean curve over that of each class. Past 20 classes, theirs are grey and unnamed."""
    figure, axes = _canvas("Overlap-recall")
    named = len(evaluation.classes) <= _MOST_CLASSES
    if len(evaluation.classes) > 1:
        _draw(axes, evaluation, None, "mean", color="black", linewidth=2.5, zorder=3)
    for number, label in enumerate(evaluation.classes):
        _draw(
            axes, evaluation, label, label if named else None, color=_COLOURS[number] if named else "0.8", linewidth=1.3
        )
    _save(figure, axes, path)


def plot_runs(runs: Mapping[str, Evaluation], path: Path, title: str = "Overlap-recall") -> None:
    """Save the mean curve of each of several named runs, to compare them."""
    figure, axes = _canvas(title)
    for name, evaluation in runs.items():
        _draw(axes, evaluation, None, name, linewidth=2)
    _save(figure, axes, path)


def _canvas(title: str) -> tuple[Figure, Axes]:
    figure = Figure((8.5, 5), layout="constrained")
    axes = figure.subplots()
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Recall: share of objects", ylabel="Overlap (IoU) with the assigned box")
    axes.set_title(title, parse_math=False)
    axes.axhline(0.5, color="0.5", linestyle=":", linewidth=1)
    axes.grid(color="0.93")
    return figure, axes


def _draw(axes: Axes, evaluation: Evaluation, label: str | None, name: str | None, **style: object) -> None:
    overlaps, recalls = evaluation.curve(label)
    figures = evaluation.mean if label is None else evaluation.classes[label].figures
    # The leading space keeps a name that starts with `_` in the legend.
    legend = name and f" {name[:30]} ({figures.overlap:.2f}, {figures.false:.2f})"
    axes.plot([1, *recalls], [0, *overlaps], label=legend, **style)  # type: ignore[arg-type]


def _save(figure: Figure, axes: Axes, path: Path) -> None:
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise InputError(f"Cannot save a plot as {path}. End its name in {', '.join(PLOT_SUFFIXES)}.")
    if path.exists() and (not path.is_file() or _CREATOR.encode() not in path.read_bytes()):
        raise InputError(f"{path} exists and is not an earlier plot, so it is left as it is. Choose another name.")
    title = "(area, false boxes an image)"
    legend = axes.legend(title=title, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize="small")
    for text in legend.get_texts():
        text.set_parse_math(False)
    with atomic_path(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower(), dpi=130, metadata={"Creator": _CREATOR})
