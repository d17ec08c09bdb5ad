"""Each image is described once, by its content and by whatever changes its features."""

import os
import shutil
from dataclasses import dataclass, field

import numpy as np
import pytest
from PIL import Image

from tagbox import InputError
from tagbox.data.images import Skipped
from tagbox.data.sources import image_sources
from tagbox.features import store as store_module
from tagbox.features.cache import FeatureCache
from tagbox.features.memory import Memory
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


def test_above_the_limit_a_later_step_of_a_run_evicts_only_what_other_runs_left(store, photos, monkeypatch):
    monkeypatch.setenv("TAGBOX_CACHE_GB", "0")
    store.cache.write("of an earlier run", {"shade": np.zeros(1)})
    os.utime(store.cache.path("of an earlier run"), (0, 0))
    images = store.describe(image_sources(photos), [first := Shade()])
    later = store_module.time.time() + 3600
    monkeypatch.setattr(store_module.time, "time", lambda: later)
    store.describe_more(images, [Shade(key="zoomed")])
    store.describe(image_sources(photos), [Shade(key="other")])
    assert [store.load(image, first)["shade"] for image in images] == [10, 20]
    assert (len(first.seen), len(list(store.cache.files()))) == (2, 6)


def test_an_entry_that_a_run_only_loads_is_its_own_too(store, photos, monkeypatch):
    image, _ = store.describe(image_sources(photos), [Shade()])
    for path, _ in store.cache.files():
        os.utime(path, (0, 0))
    monkeypatch.setenv("TAGBOX_CACHE_GB", "0")
    store.load(image, again := Shade())
    store.describe_more([image], [Shade(key="zoomed")])
    assert (store.load(image, again)["shade"], again.seen, len(list(store.cache.files()))) == (10, [], 2)


def test_a_file_that_is_given_again_costs_no_walk_through_the_cache(store, photos, monkeypatch):
    store.describe(image_sources(photos), [Shade()])
    monkeypatch.delattr(FeatureCache, "files")
    again = FeatureStore(FeatureCache(store.cache.folder)).describe(image_sources(photos), [describer := Shade()])
    assert (len(again), describer.seen) == (2, [])


def frames(count):
    return image_sources([np.full((30, 60), shade, np.uint8) for shade in range(count)])


def test_a_loop_of_frames_writes_nothing(store, monkeypatch):
    monkeypatch.setattr(store_module, "MEMORY", Memory(200))
    whole, detail = Shade(), Shade(key="detail")
    for shade, frame in enumerate(frames(20)):
        (image,) = store.describe([frame], [whole])
        store.describe_more([region := image.crop(np.array([0, 0, 9, 9]))], [detail])
        assert store.load(image, whole)["shade"] == store.load(region, detail)["shade"] == shade
    assert (len(whole.seen), len(detail.seen), store.cache.folder.exists()) == (20, 20, False)


def test_more_frames_than_memory_holds_are_described_once_for_later_runs_too(store, monkeypatch):
    monkeypatch.setattr(store_module, "MEMORY", memory := Memory(200))
    images = store.describe(frames(20), [describer := Shade()])
    later = FeatureStore(store.cache)
    assert [later.load(image, describer)["shade"] for image in images] == list(range(20))
    later.describe(frames(20), [describer])
    assert len(describer.seen) == len(memory.entries) + len(list(store.cache.files())) == 20
    assert 0 < memory.size <= 200


@dataclass
class Pixels(Shade):
    key: str = "pixels"

    def __call__(self, rgb):
        return super().__call__(rgb) | {"rgb": rgb}


@pytest.fixture
def turned(store, tmp_path):
    """A smooth image of 320 x 200 that is stored on its side, and its upright pixels."""
    upright = Image.fromarray(np.random.default_rng(0).integers(0, 256, (5, 8, 3), np.uint8)).resize((320, 200))
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    return store.describe(image_sources(tmp_path / "turned.png"), [Shade()])[0], upright


@pytest.mark.parametrize("seed", range(10))
def test_a_region_is_described_as_a_crop_of_the_upright_original_would_be(store, turned, seed):
    (image, upright), rng = turned, np.random.default_rng(seed)
    corner = rng.uniform(-3, 190, 2)
    region = image.crop(np.r_[corner, corner + 2 ** rng.uniform(2, 8.5, 2)])
    expected = upright.crop(region.region)
    arrays = store.load(region, Pixels())
    assert tuple(arrays["size_wh"]) == expected.size
    assert max(arrays["rgb"].shape[:2]) == min(max(expected.size), 20)
    assert np.abs(arrays["rgb"] - np.asarray(expected.resize(arrays["rgb"].shape[1::-1]), int)).mean() < 3


def test_a_picture_in_memory_is_described_as_its_file_is(store, turned, tmp_path):
    turned[1].save(tmp_path / "upright.png")
    from_file, from_memory = store.describe(image_sources([tmp_path / "upright.png", np.array(turned[1])]), [Pixels()])
    for box in ([0, 0, 320, 200], [30, 20, 90, 50]):
        np.testing.assert_equal(*(store.load(each.crop(np.array(box)), Pixels()) for each in (from_file, from_memory)))


def test_a_small_region_has_the_originals_own_pixels(store, turned):
    image, upright = turned
    arrays = store.load(image.crop(np.array([300.5, -4, 330, 10.2])), Pixels())
    np.testing.assert_array_equal(arrays["rgb"], np.asarray(upright)[:11, 300:])
    with pytest.raises(ValueError, match="holds no pixel"):
        image.crop(np.array([330, 0, 340, 10]))


def test_regions_are_cached_apart_and_share_a_decoding(store, turned, monkeypatch):
    image, decoded, read_image = turned[0], [], store_module.read_image
    monkeypatch.setattr(store_module, "read_image", lambda *given: decoded.append(given) or read_image(*given))
    regions = [image.crop(np.array([x, 20, x + 50, 60])) for x in (0, 100, 200, 200)]
    store.describe_more(regions, [first := Pixels()])
    assert (len(first.seen), len(decoded)) == (3, 1)
    store.describe_more(regions, [second := Pixels()])
    assert len({store.load(region, second)["rgb"].tobytes() for region in regions}) == 3
    assert (second.prepared, len(decoded)) == (False, 1)
    assert store.load(image, second)["rgb"].shape == (12, 20, 3)
