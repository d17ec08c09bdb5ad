"""`tagbox withdraw`."""

from pathlib import Path
from typing import Annotated

import typer


def withdraw(
    run: Annotated[Path, typer.Argument(metavar="OUT", help="The output folder that holds the corrections.")],
    images: Annotated[
        list[str] | None, typer.Argument(metavar="[IMAGE]...", help="Photos, by path or by their names in OUT.")
    ] = None,
    name: Annotated[str | None, typer.Option("--class", metavar="NAME", help="Only those of this class.")] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="BATCH", help="Only those that this file of --boxes added.")
    ] = None,
) -> None:
    """Take corrections back."""
    from tagbox.cli.console import out, plural
    from tagbox.output import withdrawing

    taken = withdrawing.withdraw(run, images or (), name, source)
    count = plural(len({correction.act.digest for correction in taken}), "image")
    out.print(f"Withdrew {plural(len(taken), 'correction')} in {count}. Annotate again to bring {run} up to date.")
