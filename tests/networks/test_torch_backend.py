"""The GPU's code against the ONNX graphs: on the CPU, and on any GPU that there is. Skipped without the gpu extra."""

import pickle

import blobs
import numpy as np
import pytest
from skimage import data

from tagbox import Annotator, Dataset, TagboxError
from tagbox.compute.devices import choose_device
from tagbox.compute.threads import parallel_map
from tagbox.core.geometry import iou
from tagbox.core.vectors import unit
from tagbox.features.patches import PatchDescriber, resize
from tagbox.networks.runtime import OnnxBackend
from tagbox.networks.specs import DINOV2, OWLVIT, RESNET
from tagbox.pipeline import method as pipeline
from tagbox.runner import runner

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
torch_backend = pytest.importorskip("tagbox.networks.torch_backend")
TorchBackend = torch_backend.TorchBackend

DEVICES = pytest.mark.parametrize("device", sorted({"cpu", choose_device("auto")}))


def pictures(patch):
    """Two of one shape, and one of another."""
    grids = {data.chelsea: (4, 3), data.coffee: (4, 3), data.astronaut: (2, 3)}
    return [resize(load(), (width * patch, height * patch)) for load, (width, height) in grids.items()]


def least_cosine(ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return (unit(ours) * unit(theirs)).sum(-1).min()


def batched(backend, checkpoint, images):
    """The first two as one batch for certain, and the last as any caller would."""
    network = backend._network(checkpoint)
    return [*network.function(np.stack(images[:2])), network(images[2])]


@DEVICES
def test_dinov2_in_half_precision(device):
    images = pictures(DINOV2.patch)
    for rgb, (whole, patches) in zip(images, batched(TorchBackend(device), DINOV2, images), strict=True):
        expected = OnnxBackend(int8=False).dinov2(rgb)
        assert least_cosine(whole, expected.whole) > 0.999
        assert least_cosine(patches, expected.patches) > 0.999


@DEVICES
def test_owlvit_in_half_precision(device):
    images = pictures(OWLVIT.patch)
    found = batched(TorchBackend(device), OWLVIT, images)
    for rgb, (cxcywh, embeddings, shift, scale) in zip(images, found, strict=True):
        expected = OnnxBackend(int8=False).owlvit(rgb)
        assert least_cosine(embeddings, expected.embeddings) > 0.999
        np.testing.assert_allclose(cxcywh, expected.cxcywh, atol=0.005)
        np.testing.assert_allclose(shift * scale, expected.shift * expected.scale, atol=0.1)
        np.testing.assert_allclose(scale, expected.scale, rtol=0.02)


@DEVICES
def test_resnet_in_half_precision(device):
    """transformers' layers are also the oracle for the graph."""
    images = pictures(2 * RESNET.patch)
    for rgb, layers in zip(images, batched(TorchBackend(device), RESNET, images), strict=True):
        expected = OnnxBackend().resnet(rgb)
        assert expected.second.shape == (len(rgb) // RESNET.patch, rgb.shape[1] // RESNET.patch, 128)
        assert min(map(least_cosine, layers, expected, strict=True)) > 0.999


def test_threads_each_get_their_own_images_tokens():
    backend, images = pickle.loads(pickle.dumps(TorchBackend("cpu"))), pictures(DINOV2.patch) * 2
    for rgb, tokens in zip(images, parallel_map(backend.dinov2, images, 6), strict=True):
        assert least_cosine(tokens.patches, OnnxBackend(int8=False).dinov2(rgb).patches) > 0.999


def test_a_model_learned_on_the_cpu_predicts_on_a_gpu(tmp_path, monkeypatch):
    blobs.write_photos(tmp_path, 4, ["red"])
    Annotator("accurate", device="cpu").fit(Dataset.from_folder(tmp_path)).save(tmp_path / "model.tagbox")
    stand_in = {"cuda": TorchBackend("cpu", "float32")}  # A CPU is slow in half precision.
    monkeypatch.setattr(runner, "choose_device", str)
    monkeypatch.setattr(pipeline, "backend_on", lambda device, **_: stand_in[device])
    (shown, truth), (blank, _) = blobs.picture(77, "red"), blobs.picture(78)
    found, nothing = Annotator.load(tmp_path / "model.tagbox", device="cuda").predict([shown, blank])
    assert (len(found), len(nothing)) == (1, 0)
    assert iou(found.xyxy, np.array(truth, float)).item() > 0.7


def test_features_are_cached_apart_from_the_cpus_but_alike_for_all_gpus():
    cpu, cuda, mps = (PatchDescriber(each).key for each in (OnnxBackend(), TorchBackend("cuda"), TorchBackend("mps")))
    assert cpu != cuda == mps


@pytest.mark.parametrize(
    "full", [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("MPS backend out of memory (MPS allocated: 9")]
)
def test_an_overflow_or_a_full_gpu_is_an_error_and_not_a_result(full):
    def exhaust(_images):
        raise full

    with pytest.raises(TagboxError, match="not numbers"):
        torch_backend._run(lambda _images: [torch.tensor([1e5]).half()], np.zeros(1))
    with pytest.raises(TagboxError, match="out of memory"):
        torch_backend._run(exhaust, np.zeros(1))
