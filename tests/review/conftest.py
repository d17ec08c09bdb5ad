"""An output folder of the colour-blob method, its server and a browser."""

import threading
from contextlib import ExitStack, contextmanager

import pytest
from app_fixtures import blob_method, tagbox, truth
from browser import browser, page

from tagbox import Review
from tagbox.review.server.serving import ReviewServer

__all__ = ["blob_method", "browser", "page", "tagbox", "truth"]


@pytest.fixture
def review(tagbox, truth):
    tagbox("annotate photos -o out")
    return Review("out")


@pytest.fixture
def serve(blob_method):
    """Starts a server, which runs until the test ends or until `serve.stop()`."""

    @contextmanager
    def running(review, port):
        server = ReviewServer(review, port)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield server.url
        finally:
            server.stop()
            thread.join()

    with ExitStack() as stack:

        def start(review, port=0):
            return stack.enter_context(running(review, port))

        start.stop = stack.close
        yield start
