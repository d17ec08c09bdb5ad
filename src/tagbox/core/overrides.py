"""Changing a process-wide setting of another library for as long as any thread needs it."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack


class SharedOverride:
    """A context manager whose uses may overlap, and end in any order. The last one to end restores the setting.

    Args:
        override: Makes a context that changes the setting, and on exit restores what it found.
    """

    def __init__(self, override: Callable[[], AbstractContextManager[object]]) -> None:
        # Reentrant, since the garbage collector may close a generator that is inside this context at any moment.
        self.override, self.lock, self.users, self.entered = override, threading.RLock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            self.users += 1
            self.entered.enter_context(self.override())

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.entered.close()
