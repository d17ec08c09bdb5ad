"""Fixtures for the whole suite."""

import pytest

from tagbox.core.files import cache_folder

BUILT_MODELS = cache_folder() / "models"


@pytest.fixture(autouse=True, scope="session")
def _private_features(tmp_path_factory):
    """Keep the tests' features out of the user's cache, but share its built networks."""
    folder = tmp_path_factory.mktemp("cache")
    BUILT_MODELS.mkdir(parents=True, exist_ok=True)
    (folder / "models").symlink_to(BUILT_MODELS, target_is_directory=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAGBOX_CACHE", str(folder))
        yield
