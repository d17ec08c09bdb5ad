"""`tagbox evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tagbox.evaluation import Evaluation, Figures

_HEADER = ("Class", "Objects", "CorLoc", "Prec.", "Recall", "F1", "AP50", "Overlap", "False", "Edits")


def evaluate(
    predicted: Annotated[
        Path, typer.Argument(help="An output folder, or COCO, YOLO, VOC, CVAT or Label Studio annotations.")
    ],
    truth: Annotated[Path, typer.Argument(help="The true boxes, in any of those forms.")],
    plot: Annotated[Path | None, typer.Option(help="Save the overlap-recall curves as this PNG, SVG or PDF.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score boxes against true ones, by class and overall."""
    from tagbox import evaluation
    from tagbox.cli.console import err, out

    result = evaluation.evaluate(predicted, truth)
    _warn(result)
    if as_json:
        out.print(json.dumps(result.to_dict(), indent=2))
    else:
        _print(result)
    if plot:
        from tagbox.report.curves import plot_classes

        plot_classes(result, plot)
        err.print(f"Overlap-recall curves: {plot}")
    elif not as_json:
        out.print("Add --plot curves.png for the overlap-recall curves.")


def _print(result: Evaluation) -> None:
    from tagbox.cli.console import out, print_table

    rows = [(name, len(scores.overlaps), *_cells(scores.figures)) for name, scores in result.classes.items()]
    objects = sum(len(scores.overlaps) for scores in result.classes.values())
    print_table(_HEADER, [*rows, ("mean", objects, *_cells(result.mean))])
    out.print("In percent, at IoU 0.5. Overlap: area under the overlap-recall curve.")
    out.print("False: boxes an image that are left without an object.")
    out.print("Edits: boxes to move, add or delete for 100 objects. Drawing them all takes 100.")


def _cells(figures: Figures) -> list[str]:
    *shares, false, edits = figures
    return [*(f"{100 * share:.1f}".replace("nan", "-") for share in shares), f"{false:.2f}", f"{100 * edits:.0f}"]


def _warn(result: Evaluation) -> None:
    from tagbox.cli.console import err, plural

    for names, noun, fate in (
        (result.extra_images, "predicted image", "not in the truth, so not scored"),
        (result.extra_classes, "predicted class", "without true boxes, so not scored"),
        (result.missing_images, "image", "with true boxes but not in the prediction, so counted as missed"),
    ):
        if names:
            examples = ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")
            err.print(f"Warning: {plural(len(names), noun)} {fate}: {examples}", style="yellow")
