"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

FORMAT_NAMES = "coco, yolo, voc, cvat, label-studio or crops"

Output = Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="The folder to write.")]
Formats = Annotated[
    list[str] | None,
    typer.Option("--format", metavar="NAME", help=f"Also export to OUT/NAME: {FORMAT_NAMES}. May be repeated."),
]
Method = Annotated[str, typer.Option(metavar="accurate|fast|classic", help="How to find the boxes.")]
Device = Annotated[
    str, typer.Option(metavar="auto|cpu|cuda|mps", help="Where the networks run. A GPU needs the `gpu` extra.")
]
Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS|local", help="Spread the work over a Ray cluster. Needs the `ray` extra.")
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="The same input and seed give the same result.")]
