"""Runs on a real Ray cluster, on loopback and with usage reports off. Skipped without the ray extra."""

import json
import os
import socket
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import blobs
import numpy as np
import pytest
import ray_tasks
from app_fixtures import blob_method, start, tagbox, truth

from tagbox import Annotator, Dataset
from tagbox.compute.workers import open_workers
from tagbox.data.images import ImageSource, Skipped, read_image
from tagbox.data.sources import image_sources
from tagbox.errors import InputError, TagboxError, UnreadableImageError
from tagbox.features.store import FeatureStore

ray = pytest.importorskip("ray")
cluster = pytest.importorskip("tagbox.compute.cluster")
connection = pytest.importorskip("tagbox.compute.connection")

__all__ = ["blob_method", "tagbox", "truth"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def address(home):
    """One cluster for all tests, whose workers can import the test helpers. Its GPU is only a number to Ray."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(blobs.__file__).parent), prepend=os.pathsep)
        patch.setenv("HOME", str(home))
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        patch.setattr(ray, "init", partial(ray.init, num_gpus=1))
        with open_workers(ray="local"):
            yield ray.get_runtime_context().gcs_address
    assert not ray.is_initialized()


@pytest.fixture
def store(address, blob_method):
    with open_workers(ray=address) as workers:
        yield FeatureStore(workers=workers)


def boxes(folder):
    found = [json.loads(Path(folder, name).read_text()) for name in ("annotations.json", "candidates.json")]
    assert found[0]["annotations"]
    return [(file["images"], file["annotations"]) for file in found]


def test_a_local_cluster_is_private(address, home):
    assert not list(home.rglob("auth_token"))
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == [address.partition(":")[0]] == ["127.0.0.1"]
    assert "dashboard" not in ray._private.worker._global_node.all_processes


def test_the_commands_give_the_boxes_of_a_local_run(address, tagbox, truth, monkeypatch):
    Path("photos/red/empty.png").touch()
    for name, option in (("alone", ""), ("spread", "--ray local")):
        monkeypatch.setenv("TAGBOX_CACHE", f"{name}-cache")
        monkeypatch.setenv("BLOBS_LOG", f"{name}.log")
        assert "empty.png" in "".join(tagbox(f"annotate photos -o {name} {option}")[1:])
        tagbox(f"predict {name} photos -o {name}-new {option}")
    assert (boxes("spread"), boxes("spread-new")) == (boxes("alone"), boxes("alone-new"))
    assert (Path("alone.log").exists(), Path("spread.log").exists()) == (True, False), "only workers describe"


@pytest.mark.parametrize("method", ["accurate", "fast", "classic"])
def test_each_method_gives_the_boxes_of_a_local_run(address, tmp_path, method):
    blobs.write_photos(tmp_path, 4, ["red"])
    dataset, found = Dataset.from_folder(tmp_path), []
    for where in (address, None):
        annotator = Annotator(method, device="cpu", ray=where).fit(dataset)
        found.append([*annotator.annotations_, *annotator.predict(dataset)])
    assert sum(map(len, found[0])) >= 6
    for spread, alone in zip(*found, strict=True):
        np.testing.assert_allclose(spread.xyxy, alone.xyxy, atol=0.01)
        np.testing.assert_allclose(spread.scores, alone.scores, atol=1e-4)


def test_another_process_joins_by_address(address, tagbox, truth):
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_TOKEN": connection._OWN_TOKEN}
    process = start(f"annotate photos -o joined --ray {address}", **settings)
    assert (b"Traceback" in (err := process.communicate()[1]), process.returncode) == (False, 0), err
    tagbox("annotate photos -o alone")
    assert boxes("joined") == boxes("alone")


@pytest.mark.skipif(tuple(map(int, ray.__version__.split(".")[:2])) < (2, 61), reason="Earlier Ray needs no token.")
def test_joining_without_the_token_names_the_token(address, truth):
    err = start(f"annotate photos -o out --ray {address}", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0").communicate()[1]
    assert (b"Copy the head's ~/.ray/auth_token" in err, b"versions" in err, b"Traceback" in err) == (
        True,
        False,
        False,
    )


def test_a_killed_worker_loses_nothing_and_nothing_is_described_twice(store, truth, tmp_path):
    sources = image_sources("photos")
    describer = ray_tasks.Mortal(tmp_path / "pids", read_image(sources[11]).rgb.tobytes())
    images = store.describe(sources, [describer])
    for source, image in zip(sources, images, strict=True):
        expected = blobs.ColourCodes()(read_image(source).rgb)["codes"]
        np.testing.assert_array_equal(store.load(image, describer)["codes"], expected)
    workers = describer.log.read_text().split()
    assert describer.log.with_suffix(".killed").exists()
    assert len(workers) == len(sources)
    assert str(os.getpid()) not in workers


def test_results_keep_their_order_and_arrays_are_writable_on_both_sides(store):
    results = list(store.workers.map(partial(ray_tasks.add_in_place, np.ones(2)), np.arange(200.0).reshape(-1, 2)))
    np.testing.assert_array_equal(np.ravel(results), np.arange(200) + 1)
    assert all(result.flags.writeable for result in results)


def test_a_workers_error_arrives_as_it_would_locally(store):
    with pytest.raises(UnreadableImageError, match=r"^camera raw files"):
        list(store.workers.map(read_image, [ImageSource("a", Path("a.nef"))]))
    with pytest.raises(TagboxError, match=r"(?s)A Ray task failed.*invalid literal"):
        list(store.workers.map(int, ["1", "one"]))


def test_images_that_workers_cannot_see_are_an_error_and_broken_ones_are_skipped(store, truth):
    Path("empty.png").touch()
    assert store.describe(image_sources("empty.png"), [blobs.ColourCodes()]) == [
        Skipped("empty.png", "the file is empty")
    ]
    with pytest.raises(TagboxError, match="images at the same path"):  # The workers are in another folder.
        store.describe([ImageSource("0.png", Path("photos/red/0.png"))], [blobs.ColourCodes()])
    with pytest.raises(InputError, match="read images from files"):
        store.describe(image_sources(blobs.picture(0)[0]), [blobs.ColourCodes()])


def test_workers_with_another_cache_or_version_are_refused(store, monkeypatch):
    monkeypatch.setattr(cluster, "_beacon", lambda folder: nullcontext(folder / "seen only here"))
    with pytest.raises(TagboxError, match="does not share the cache"):
        list(store.workers.map(abs, [1]))
    monkeypatch.setattr(cluster, "VERSION", "0.0")
    with pytest.raises(TagboxError, match=r"Install 0\.0 on every machine"):
        list(store.workers.map(abs, [1]))


def test_tasks_for_a_gpu_are_each_given_one(address, blob_method):
    with open_workers("cuda", address) as workers:
        assert set(workers.map(os.getenv, ["CUDA_VISIBLE_DEVICES"] * 20)) == {"0"}


def test_a_cluster_without_a_gpu_is_refused_for_one(address, monkeypatch):
    monkeypatch.setattr(ray, "cluster_resources", lambda: {"CPU": 2})
    with pytest.raises(TagboxError, match="has no GPU"), open_workers("cuda", address):
        pass


def test_bad_addresses_are_refused_at_once(tagbox, truth, monkeypatch):
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "shutdown", lambda: None)
    for text in ("head", ":6379", "127.0.0.1:99999", "ray://127.0.0.1:10001"):
        assert "is HOST:PORT" in tagbox(f"annotate photos -o out --ray {text}", code=1).err
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "Could not join" in tagbox(f"annotate photos -o out --ray 127.0.0.1:{deaf.getsockname()[1]}", code=1).err


@pytest.mark.parametrize("count", [0, 1, 7, 5000])
def test_chunks_hold_every_item_once_and_start_small(count):
    chunks = list(cluster._chunks(range(count), 8, 16))
    assert [item for chunk in chunks for item in chunk] == list(range(count))
    assert [len(chunk) for chunk in chunks[:8]] == [1] * min(count, 8)
    assert max(map(len, chunks), default=0) == (16 if count > 1000 else min(count, 1))
