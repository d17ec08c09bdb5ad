"""Edits that have not been accepted. They outlast the page, but are no corrections and teach nothing."""

from contextlib import suppress
from pathlib import Path

import msgspec

from tagbox.output.lasting import locked, write_durably
from tagbox.report.drawing import PlainBox

DRAFTS = ".tagbox-drafts"


class Draft(msgspec.Struct):
    """All the boxes on screen, and the classes that were said to be absent."""

    boxes: list[PlainBox]
    absent: list[int]


def read_drafts(folder: Path) -> dict[str, Draft]:
    """By the digest of their images."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((folder / DRAFTS).read_bytes(), type=dict[str, Draft])
    return {}


def write_draft(folder: Path, digest: str, draft: Draft | None) -> None:
    """Keep an image's draft, or with None drop it."""
    with locked(folder):
        drafts = read_drafts(folder)
        if drafts.pop(digest, None) != draft:
            write_durably(folder / DRAFTS, msgspec.json.encode(drafts | ({digest: draft} if draft else {})))
