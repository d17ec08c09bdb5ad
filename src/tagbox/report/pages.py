"""What every HTML page shares: the templates and the small pictures. Pages need no network."""

import base64
import io
from functools import cache
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from PIL import Image

from tagbox.core.arrays import Pixels
from tagbox.data.images import ImageSource, read_image

THUMBNAIL_SIDE = 400


@cache
def environment() -> Environment:
    """The templates in `report/templates`, which may include files of `report/static`. Every value is escaped."""
    loader = ChoiceLoader([PackageLoader("tagbox.report"), PackageLoader("tagbox.report", ".")])
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def write_page(template: str, path: Path, **values: object) -> None:
    """Render a template that extends `base.html`."""
    path.write_text(environment().get_template(template).render(values), encoding="utf-8", errors="replace")


def jpeg(rgb: Pixels, quality: int = 75) -> bytes:
    """Pixels as a JPEG file."""
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=quality)
    return file.getvalue()


def thumbnail(source: ImageSource, side: int = THUMBNAIL_SIDE) -> bytes:
    """An upright JPEG of at most `side` pixels a side, without the original's metadata."""
    return jpeg(read_image(source, side).rgb)


def data_url(content: bytes, media_type: str = "image/jpeg") -> str:
    """A file as the `src` of an element."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
