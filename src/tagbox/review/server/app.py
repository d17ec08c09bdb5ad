"""The requests that the page makes."""

import hashlib
import mimetypes
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from tagbox.errors import InputError, TagboxError, explained
from tagbox.formats import FORMATS
from tagbox.formats.records import load_json
from tagbox.output.exporting import LEFT_OUT
from tagbox.report.drawing import STATIC as SHARED
from tagbox.review.drafts import read_drafts
from tagbox.review.images import ReviewImage
from tagbox.review.quality import GOOD_ENOUGH
from tagbox.review.queue import surest_first
from tagbox.review.review import Review
from tagbox.review.server.background import BackgroundLearning
from tagbox.review.server.changes import Change, apply_changes
from tagbox.review.server.guard import Guard
from tagbox.review.server.views import image_view, notices, photo

STATIC = Path(__file__).parents[1] / "static"
GRID_IMAGES = 40


class Page:
    """Each public method but `app` answers one request, in a thread. Images are asked for by digest, never by path."""

    def __init__(self, review: Review, learning: BackgroundLearning) -> None:
        self.review, self.folder, self.learning = review, review.folder, learning

    def app(self, token: str) -> ASGIApp:
        """Static files lie as they do in the package, so that the same imports hold in both places."""
        mimetypes.add_type("text/javascript", ".js")  # Windows may know another type, which browsers would not run.
        routes = [
            Route("/", lambda _request: RedirectResponse("review/static/")),
            Mount("/review/static", StaticFiles(directory=STATIC, html=True)),
            Mount("/report/static", StaticFiles(directory=SHARED)),
            _route("/api/status", self.status),
            _route("/api/overview", self.overview),
            _route("/api/images/{digest}", self.image),
            _route("/api/photos/{digest}/{side:int}", self.photo),
            _route("/api/next", self.next, list[str]),
            _route("/api/grid/{label:int}", self.grid, list[str]),
            _route("/api/changes", self.changes, list[Change]),
            _route("/api/learn", lambda _body: self.learning.ask(), Any),
            _route("/api/export", self.export, str),
        ]
        handlers = dict.fromkeys((TagboxError, OSError, msgspec.DecodeError), _failure)
        return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers=handlers), token)

    def status(self) -> dict[str, object]:
        """The page asks all the time, so this is also where others' changes to the folder are noticed."""
        folder = self.folder
        folder.refresh()
        self.learning.notice_changes()
        asked = [image for image in folder.images.values() if image.asked or image.found.corrected]
        return {
            "folder": folder.path.name,
            "key": hashlib.sha256(os.fsencode(folder.path.resolve())).hexdigest(),
            "classes": self.review.classes,
            "formats": list(FORMATS),
            "reviewed": sum(not image.open for image in asked),
            "total": len(asked),
            "generation": folder.generation,
            "learning": self.learning.state,
            "step": self.learning.step,
            "notices": [*notices(folder), *filter(None, [self.learning.failure])],
        }

    def overview(self) -> dict[str, object]:
        return {"classes": [row._asdict() for row in self.review.progress()], "mark": GOOD_ENOUGH}

    def image(self, digest: str) -> dict[str, object]:
        self.folder.refresh()
        return image_view(self._image(digest), read_drafts(self.folder.path).get(digest))

    def photo(self, digest: str, side: int) -> Response:
        content = photo(self._image(digest), side)
        return Response(content, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    def next(self, busy: list[str]) -> dict[str, object] | None:
        drafts = read_drafts(self.folder.path)
        turn = self.review.choose(busy, first=drafts)
        return turn and image_view(turn.image, drafts.get(turn.image.found.digest), turn.drawn)

    def grid(self, left_out: list[str], label: int) -> list[dict[str, object]]:
        self.folder.refresh()
        passed = {*left_out, *read_drafts(self.folder.path)}
        images = [image for digest, image in self.folder.images.items() if digest not in passed]
        return [image_view(image) for image in surest_first(images, label, self.folder.batch)[:GRID_IMAGES]]

    def changes(self, changes: list[Change]) -> list[str]:
        messages = apply_changes(self.review, changes)
        self.learning.notice_changes()
        return messages

    def export(self, name: str) -> str:
        self.review.save([name])
        exported = self.folder.path / name
        count = len(load_json(exported / LEFT_OUT)) if (exported / LEFT_OUT).exists() else 0
        more = f" It leaves out the images whose boxes may be incomplete ({count:,}). Review them to bring them in."
        return f"Exported to {exported}.{more if count else ''}"

    def _image(self, digest: str) -> ReviewImage:
        if digest not in self.folder.images:
            raise InputError("That image is no longer part of this run.")
        return self.folder.images[digest]


def _route(path: str, answer: Callable[..., object], body: Any = None) -> Route:
    """With a type of `body`, it is a POST. `answer` is given that, and the parameters of the path."""

    async def endpoint(request: Request) -> Response:
        arguments = [msgspec.json.decode(await request.body(), type=body)] if body else []
        result = await run_in_threadpool(answer, *arguments, **request.path_params)
        if isinstance(result, Response):
            return result
        return Response(
            msgspec.json.encode(result), media_type="application/json", headers={"Cache-Control": "no-store"}
        )

    return Route(path, endpoint, methods=["POST" if body else "GET"])


def _failure(_request: Request, error: Exception) -> Response:
    return PlainTextResponse(explained(error).encode(errors="replace"), 500 if isinstance(error, OSError) else 400)
