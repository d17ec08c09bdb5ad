"""The `tagbox` command. Commands import the library when they run, so that `--help` is quick."""

import io
import sys
import warnings
from typing import Annotated

import typer

import tagbox
from tagbox.cli import annotate, cache, demo, evaluate, export, partition, review, search, withdraw
from tagbox.errors import TagboxError, explained

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(demo.demo, annotate.annotate, review.review, annotate.predict, export.export, withdraw.withdraw),
    *(evaluate.evaluate, partition.partition, search.index, search.search),
):
    app.command()(command)
app.add_typer(cache.cache, name="cache")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"tagbox {tagbox.__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _start(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Tags in, boxes out: learn bounding boxes from photos sorted into folders."""
    from tagbox.cli.console import showing_progress

    context.with_resource(showing_progress())


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Whatever the user can mend is reported in one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A file's name need not fit the terminal's encoding.
    warnings.filterwarnings("ignore", module="PIL")  # Pillow's do not name the file; ours do.
    try:
        app(arguments, prog_name="tagbox")
    except (TagboxError, OSError, MemoryError) as error:
        typer.echo(f"Error: {explained(error)}", err=True)
        sys.exit(1)
    except SystemExit as stop:
        if stop.code == 130:
            typer.echo("Stopped. Run the same command again to resume.", err=True)
        raise
