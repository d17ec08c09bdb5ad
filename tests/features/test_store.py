"""Each image is described once, by its content and by whatever changes its features."""

import shutil
from dataclasses import dataclass, field

import pytest
from PIL import Image

from tagbox import InputError
from tagbox.data.images import Skipped
from tagbox.data.sources import image_sources
from tagbox.features.cache import FeatureCache
from tagbox.features.store import FeatureStore


@dataclass
class Shade:
    key: str = "shade"
    max_side: int = 20
    prepared: bool = False
    seen: list = field(default_factory=list)

    def prepare(self):
        self.prepared = True

    def __call__(self, rgb):
        assert self.prepared
        self.seen.append(rgb.shape)
        return {"shade": rgb.mean().round()}


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for shade in (10, 20):
        Image.new("L", (60, 30), shade).save(tmp_path / "photos" / f"{shade}.png")
    return tmp_path / "photos"


@pytest.fixture
def store(tmp_path):
    return FeatureStore(FeatureCache(tmp_path / "cache"))


def test_images_are_reduced_but_keep_their_size_and_place(store, photos):
    (photos / "15.png").touch()
    describer = Shade()
    first, empty, second = store.describe(image_sources(photos), [describer])
    assert empty == Skipped("15.png", "the file is empty")
    assert [store.load(image, describer)["shade"] for image in (first, second)] == [10, 20]
    assert (first.size_wh, describer.seen) == ((60, 30), [(10, 20, 3)] * 2)


def test_copies_and_second_runs_cost_nothing(store, photos):
    shutil.copy(photos / "10.png", photos / "copy.png")
    store.describe(image_sources(photos), [first := Shade()])
    (photos / "20.png").rename(photos / "renamed.png")
    again = store.describe(image_sources(photos), [second := Shade()])
    assert (len(first.seen), second.prepared) == (2, False)
    assert [image.size_wh for image in again] == [(60, 30)] * 3


def test_new_content_or_settings_are_described_anew(store, photos):
    store.describe(image_sources(photos), [Shade()])
    Image.new("L", (60, 30), 30).save(photos / "10.png")
    describers = [Shade(), Shade(key="other"), Shade(max_side=10)]
    changed, _ = store.describe(image_sources(photos), describers)
    assert [len(describer.seen) for describer in describers] == [1, 2, 2]
    assert store.load(changed, describers[0])["shade"] == 30


def test_an_entry_that_is_lost_during_a_run_is_computed_again_once(store, photos):
    image, _ = store.describe(image_sources(photos), [Shade()])
    store.cache.trim(-1)
    describer = Shade()
    assert [store.load(image, describer)["shade"] for _ in range(2)] == [10, 10]
    assert len(describer.seen) == 1


def test_a_replaced_file_is_not_stored_as_the_picture_that_it_replaced(store, photos):
    image, _ = store.describe(image_sources(photos), [Shade()])
    store.cache.trim(-1)
    shutil.copy(photos / "20.png", photos / "10.png")
    with pytest.raises(InputError, match=r"10\.png .* changed during the run"):
        store.load(image, Shade())
    assert not list(store.cache.files())


def test_a_file_that_is_replaced_before_its_turn_is_skipped(store, photos):
    describer = Shade(prepared=True)
    describer.prepare = lambda: shutil.copy(photos / "20.png", photos / "10.png")
    assert store.describe(image_sources(photos), [describer])[0] == Skipped("10.png", "it changed during the run")
