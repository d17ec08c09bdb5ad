"""Folders of stand-in images, for tests that never decode them."""

import pytest


@pytest.fixture
def folder(tmp_path):
    """Make files, each with content of its own, below `photos`. Returns that folder."""

    def make(*names):
        for name in names:
            (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(name.encode(errors="replace"))
        return tmp_path / "photos"

    return make


@pytest.fixture
def tags_of():
    """A dataset's tags by image name, joined with `+`."""
    return lambda dataset: {
        image.name: "+".join(name for name, tagged in zip(dataset.classes, row, strict=True) if tagged)
        for image, row in zip(dataset.images, dataset.tags, strict=True)
    }
