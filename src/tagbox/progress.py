"""How long steps tell a front end how far they are. The library itself shows nothing."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Reporter = Callable[[str, float], AbstractContextManager[Advance]]
"""Given a step's description and size, opens a context whose value is called with each amount done."""

_reporter: ContextVar[Reporter] = ContextVar("reporter", default=lambda _text, _total: nullcontext(lambda _done: None))


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Send the progress of this thread's steps to `reporter`."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


def step(description: str, total: float) -> AbstractContextManager[Advance]:
    """Open a step of `total` units."""
    return _reporter.get()(description, total)


def track[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield `items`, reporting each as one unit."""
    with step(description, total) as advance:
        for item in items:
            yield item
            advance(1)
