"""Serving a review on the loopback interface."""

import secrets
import socket
from contextlib import suppress

import uvicorn

from tagbox.errors import InputError
from tagbox.review.review import Review
from tagbox.review.server.app import Page
from tagbox.review.server.background import BackgroundLearning

HOST = "127.0.0.1"
USUAL_PORT = 8642
"""A browser keeps unsaved changes by port, so they are found again only if that stays the same."""


class ReviewServer:
    """It listens from the moment that it is made, and answers during `run`.

    Attributes:
        url: The page's address, with a new random token.
    """

    def __init__(self, review: Review, port: int | None = None) -> None:
        token, self._socket, self._learning = secrets.token_urlsafe(16), _listen(port), BackgroundLearning(review)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}/{token}/"
        app = Page(review, self._learning).app(token)
        options = uvicorn.Config(app, log_config=None, lifespan="off", ws="none", timeout_graceful_shutdown=2)
        self._server = uvicorn.Server(options)

    def run(self) -> None:
        """Answer and learn until Ctrl-C or `stop`."""
        with self._socket, self._learning.running(), suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def stop(self) -> None:
        """End `run` from another thread."""
        self._server.should_exit = True


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise InputError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each answer's body waits 40 ms for its head.
    return listener
