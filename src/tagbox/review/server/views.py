"""An image as the page takes it. `static/api.js` has the same shape."""

from tagbox.data.images import read_image
from tagbox.errors import InputError, UnreadableImageError
from tagbox.report.drawing import packed_maps, plain_boxes
from tagbox.report.pages import jpeg
from tagbox.review.drafts import Draft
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
        "tags": sorted(image.tags),
        "doubts": [doubt.label for doubt in image.doubts if doubt.label in image.open],
        "corrected": found.corrected,
        "draft": draft,
        "drawn": drawn,
        "maps": {label: packed_maps(evidence, EVIDENCE_SIDE) for label, evidence in found.evidence.items()},
    }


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
