"""The `tagbox` command. Commands import the library when they run, so that `--help` is quick."""

import errno
import io
import sys
import warnings
from typing import Annotated, NoReturn

import typer

import tagbox
from tagbox.cli import annotate, cache, demo, evaluate, export, partition, search, withdraw
from tagbox.errors import TagboxError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (demo.demo, annotate.annotate, annotate.predict, export.export, evaluate.evaluate, partition.partition):
    app.command()(command)
app.command()(withdraw.withdraw)
app.command()(search.index)
app.command()(search.search)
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
    except TagboxError as error:
        _fail(str(error))
    except OSError as error:
        _fail(_explain(error))
    except MemoryError:
        _fail("Out of memory. Close other programs, or use fewer images.")
    except SystemExit as stop:
        if stop.code == 130:
            typer.echo("Stopped. Run the same command again to resume.", err=True)
        raise


def _explain(error: OSError) -> str:
    path = error.filename2 or error.filename  # Of a copy's two paths, the target.
    place = f": {path}" if path else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full{place}. Free some space (see `tagbox cache info`) and run the same command again."
    return f"{error.strerror or error}{place}"


def _fail(message: str) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    sys.exit(1)
