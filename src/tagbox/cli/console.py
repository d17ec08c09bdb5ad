"""The terminal: results on stdout; progress, warnings and errors on stderr."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from tagbox import progress

# Names of files and classes are printed as they are, never read as markup.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)

LOG_EVERY_SECONDS = 10


def plural(count: int, noun: str) -> str:
    """Such as "1 box" or "1,200 boxes"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("s", "x")) else "s")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a name in the first column and figures in the others."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for column, title in enumerate(header):
        table.add_column(title, justify="right" if column else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    out.print(table, soft_wrap=False)


class _LogPrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            err.print(f"Warning: {record.getMessage()}", style="yellow")
        else:
            err.print(record.getMessage())


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the library's log and steps: as bars on a terminal, as occasional lines in a file."""
    logger, handler = logging.getLogger("tagbox"), _LogPrinter()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with progress.reporting(_Bars().step if err.is_terminal else _logged_step):
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class _Bars:
    """A bar for each open step. The display is live only while there is one."""

    def __init__(self) -> None:
        self.bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.completed:,.0f}/{task.total:,.0f}"),
            TimeRemainingColumn(compact=True),
            TextColumn("left"),
            console=err,
            transient=True,
            refresh_per_second=4,
        )

    @contextmanager
    def step(self, description: str, total: float) -> Iterator[progress.Advance]:
        task = self.bars.add_task(description, total=total)
        self.bars.start()
        try:
            yield partial(self.bars.advance, task)
        finally:
            self.bars.remove_task(task)
            if not self.bars.tasks:
                self.bars.stop()


@contextmanager
def _logged_step(description: str, total: float) -> Iterator[progress.Advance]:
    started = shown = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, shown
        done += amount
        now = time.monotonic()
        if now - shown >= LOG_EVERY_SECONDS and 0 < done < total:
            shown = now
            minutes, seconds = divmod(round((now - started) * (total - done) / done), 60)
            err.print(f"{description}: {done:,.0f}/{total:,.0f}, {minutes}:{seconds:02} left")

    yield advance
