"""Images and notices as the page takes them. `static/api.js` has the same shapes."""

from collections.abc import Iterator

from tagbox.data.images import read_image
from tagbox.errors import InputError, UnreadableImageError
from tagbox.report.drawing import packed_maps, plain_boxes
from tagbox.report.pages import jpeg
from tagbox.review.drafts import Draft
from tagbox.review.folder import ReviewFolder
from tagbox.review.images import ReviewImage

EVIDENCE_SIDE = 128
QUALITY = 95


def image_view(image: ReviewImage, draft: Draft | None = None, drawn: bool = False) -> dict[str, object]:
    """All but the pixels."""
    found = image.found
    return {
        "digest": found.digest,
        "name": found.source.name,
        "size": found.size_wh,
        "revision": len(image.acts),
        "boxes": plain_boxes(found.boxes),
        "others": plain_boxes(image.runners_up),
        "tags": found.given,
        "doubts": [doubt.label for doubt in image.doubts if doubt.label in image.open],
        "corrected": found.corrected,
        "unsorted": found.unsorted and bool(image.open),
        "draft": draft,
        "drawn": drawn,
        "maps": {label: packed_maps(evidence, EVIDENCE_SIDE) for label, evidence in found.evidence.items()},
    }


def notices(folder: ReviewFolder) -> Iterator[str]:
    """What the person should know of the folder."""
    run = folder.run
    if folder.reruns:
        yield "Another run of tagbox has rewritten this folder. Your corrections are kept, and its boxes now show."
    if gone := run.listed - len(run.findings.images):
        yield (
            f"Photos that are no longer in place are left out: {gone:,} of {run.listed:,}. Their corrections are kept. "
            "If they were renamed, run tagbox on them again."
        )
    if run.findings.predicted and not run.origin:
        yield (
            "The folder or the photos that this model was learned from are not at hand. "
            "Learn starts afresh from the images here, so it waits until you ask."
        )


def photo(image: ReviewImage, side: int) -> bytes:
    """The pixels that tagbox sees, upright and in a format that browsers know, unless the file has changed."""
    source = image.found.source
    try:
        if source.digest() != image.found.digest:
            raise InputError(f"{source.name} has changed since the run. Run tagbox again to box it anew, or skip it.")
        return jpeg(read_image(source, side).rgb, QUALITY)
    except UnreadableImageError as error:
        raise InputError(
            f"{source.name} cannot be read: {error}. Your corrections are safe. If the photos have moved, "
            "start tagbox review again with --images DIR."
        ) from None
