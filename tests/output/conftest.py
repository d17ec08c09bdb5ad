"""The fixtures of the colour-blob method."""

from app_fixtures import blob_method, tagbox, truth

__all__ = ["blob_method", "tagbox", "truth"]
