"""`tagbox review`."""

from pathlib import Path
from typing import Annotated

import typer

from tagbox.cli.options import Device


def review(
    run: Annotated[Path, typer.Argument(metavar="OUT", help="The output folder of `annotate` or `predict`.")],
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="By default 8642, or a free one if that is taken.")
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    images: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the images are, if they moved.")] = None,
    device: Device = "auto",
) -> None:
    """Correct boxes in the browser, while tagbox learns from them."""
    import threading
    import webbrowser

    from tagbox.cli.console import out
    from tagbox.review.review import Review
    from tagbox.review.server.serving import ReviewServer

    opened = Review(run, images=images, device=device)
    server = ReviewServer(opened, port)
    out.print(f"Reviewing {run} at {server.url}\nCorrections are saved as you go. Press Ctrl-C here when you are done.")
    if not no_browser:  # A browser in the terminal would not return.
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    server.run()
    if opened.folder.is_behind:
        out.print(f"Your corrections are saved. Bringing the rest of {run} up to date.")
        opened.save()
    out.print(f"{run} is up to date.")
