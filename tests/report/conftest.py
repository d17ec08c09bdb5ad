"""The fixtures of the colour-blob method, and a browser."""

from app_fixtures import blob_method, tagbox, truth
from browser import browser, page

__all__ = ["blob_method", "browser", "page", "tagbox", "truth"]
