"""`tagbox export`."""

from pathlib import Path
from typing import Annotated

import typer

from tagbox.cli.options import FORMAT_NAMES, Seed


def export(
    run: Annotated[Path, typer.Argument(metavar="OUT", help="The output folder of `annotate` or `predict`.")],
    name: Annotated[str, typer.Option("--format", metavar="NAME", help=f"{FORMAT_NAMES}.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    min_score: Annotated[
        float | None, typer.Option(metavar="S", help="Export every candidate that scores at least S, from 0 to 1.")
    ] = None,
    val: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="The validation share in yolo and voc: the last one given, at first 0.2."),
    ] = None,
    seed: Seed = 0,
    keep_incomplete: Annotated[
        bool, typer.Option("--keep-incomplete", help="Also train on images that may have an object without a box.")
    ] = False,
    images: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the images are, if they moved.")] = None,
) -> None:
    """Write a run's images and boxes for a trainer or a review tool."""
    from tagbox.cli.console import out, plural
    from tagbox.output.exporting import export_output

    count = export_output(
        run, output, name, min_score=min_score, val=val, seed=seed, keep_incomplete=keep_incomplete, images=images
    )
    out.print(f"Exported {plural(count, 'image')} as {name} to {output}")
