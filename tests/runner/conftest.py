"""The colour-blob method and the command line."""

from app_fixtures import blob_method, tagbox, truth

__all__ = ["blob_method", "tagbox", "truth"]
