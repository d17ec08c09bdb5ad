"""The page of a search: each query beside its matches."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from tagbox.data.images import ImageSource
from tagbox.errors import UnreadableImageError
from tagbox.report.pages import data_url, thumbnail, write_page
from tagbox.search.index import Match, SearchIndex

SIDE = 200
MOST_QUERIES = 200
MOST_MATCHES = 20


def write_search_page(
    path: Path, index: SearchIndex, queries: Sequence[ImageSource], results: Mapping[str, Sequence[Match]]
) -> None:
    """Write one self-contained page. A match whose file has moved is shown by its name alone."""
    places = dict(zip(index.names, index.paths, strict=True))
    rows = [(query, results[query.name][:MOST_MATCHES]) for query in queries if query.name in results]
    found = cache(lambda name: _picture(ImageSource(name, Path(place))) if (place := places[name]) else None)
    write_page("search.html", path, rows=rows[:MOST_QUERIES], total=len(rows), picture=_picture, found=found)


def _picture(source: ImageSource) -> str | None:
    try:
        return data_url(thumbnail(source, SIDE))
    except UnreadableImageError:
        return None
