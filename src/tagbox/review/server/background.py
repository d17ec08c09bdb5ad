"""Learning in a thread of its own while the person works."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Literal

from tagbox import progress
from tagbox.errors import explained
from tagbox.review.review import Review

log = logging.getLogger(__name__)

LONG_STEP_SECONDS = 3


class BackgroundLearning:
    """Acts that arrive during one round are learned together in the next.

    Attributes:
        failure: Why the last round failed, if it did.
        step: What a round is doing, while that takes long.
    """

    def __init__(self, review: Review) -> None:
        self.review, self.failure, self.step = review, "", ""
        self._wanted, self._busy, self._stopped = threading.Event(), False, False
        self._tried: object = None

    @property
    def state(self) -> Literal["ready", "busy", "waiting"]:
        """What the page says of it. It waits when there is something to learn, but the person has to ask."""
        if self._busy or self._wanted.is_set():
            return "busy"
        return "ready" if self.review.learner.is_current() else "waiting"

    def ask(self) -> None:
        """Start a round as soon as can be."""
        self._wanted.set()

    def notice_changes(self) -> None:
        """Ask if there is something new to learn, and the method is quick enough to need no asking."""
        learner, folder = self.review.learner, self.review.folder
        news = folder.reruns, len(folder.record.acts)
        if news != self._tried and learner.is_automatic():
            self._tried = news
            self.ask()

    @contextmanager
    def running(self) -> Iterator[None]:
        """The first round starts at once, so that features are in memory by the first correction.

        At the end, a round that is under way is cut short.
        """
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        self.notice_changes()
        try:
            yield
        finally:
            self._stopped = True
            self.ask()
            worker.join()

    @contextmanager
    def _stepping(self, description: str, total: float) -> Iterator[progress.Advance]:
        start, done = time.monotonic(), 0.0

        def advance(amount: float) -> None:
            nonlocal done
            if self._stopped:
                raise CancelledError
            done += amount
            if time.monotonic() - start > LONG_STEP_SECONDS:
                self.step = f"{description}, {done / total:.0%}"

        try:
            yield advance
        finally:
            self.step = ""

    def _work(self) -> None:
        while self._wanted.wait() and not self._stopped:
            self._busy = True
            self._wanted.clear()
            try:
                with progress.reporting(self._stepping):
                    self.review.learn()
                self.failure = ""
            except Exception as error:  # Whatever went wrong, the person can go on correcting.
                self.failure = f"Learning failed, but your corrections are saved. {explained(error)}"
                if not self._stopped:
                    log.warning("%s", self.failure)
            self._busy = False
