"""Running the networks with torch on a GPU, in batches."""

import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from torch.nn import functional

from tagbox.core.arrays import Floats, Pixels
from tagbox.errors import TagboxError
from tagbox.networks.batching import Batcher
from tagbox.networks.hub import Checkpoint
from tagbox.networks.specs import (
    DINOV2,
    OWLVIT,
    REGISTERS,
    RESNET,
    STEM_PADDING,
    Detections,
    Layers,
    Tokens,
    owlvit_places,
)

VERSION = 1
"""Part of cache keys: raise it when a network would give other values."""
LARGEST_BATCH = 32

_loading = threading.Lock()
_device_thread = ThreadPoolExecutor(1)
"""All networks run on this one thread, since Apple's GPUs cannot be driven from several."""


@dataclass(frozen=True)
class TorchBackend:
    """The GPU backend. `device` and `dtype` are torch's names."""

    device: str
    dtype: str = "float16"

    @property
    def key(self) -> str:
        return f"torch {VERSION} {self.dtype}"

    def load(self, checkpoint: Checkpoint) -> None:
        self._network(checkpoint)

    def dinov2(self, rgb: Pixels) -> Tokens:
        return Tokens(*self._network(DINOV2)(rgb))

    def owlvit(self, rgb: Pixels) -> Detections:
        return Detections(*self._network(OWLVIT)(rgb))

    def resnet(self, rgb: Pixels) -> Layers:
        return Layers(*self._network(RESNET)(rgb))

    def _network(self, checkpoint: Checkpoint) -> Batcher[tuple[Floats, ...]]:
        with _loading:
            return _shared_network(checkpoint, self.device, getattr(torch, self.dtype))


@cache
def _shared_network(checkpoint: Checkpoint, device: str, dtype: torch.dtype) -> Batcher[tuple[Floats, ...]]:
    load, forward = _NETWORKS[checkpoint]
    model = load(dtype)
    with _explaining_memory():
        _device_thread.submit(model.to, device).result()
    return Batcher(partial(_run, partial(forward, model)), _device_thread, LARGEST_BATCH)


def _load_dinov2(dtype: torch.dtype) -> Any:
    return _pretrained(transformers.Dinov2WithRegistersModel, DINOV2).to(dtype)


def _load_owlvit(dtype: torch.dtype) -> Any:
    """The heads stay in single precision, since half would move a box by pixels in a large photo."""
    model = _pretrained(transformers.OwlViTForObjectDetection, OWLVIT)
    del model.owlvit.text_model
    model.owlvit.vision_model.to(dtype)
    return model


def _load_resnet(dtype: torch.dtype) -> Any:
    """transformers' ResNet has the same layers under other names, and pads the first one evenly."""
    source, sizes = load_file(RESNET.fetch("model.safetensors")), {"hidden_sizes": [64, 128, 256], "depths": [2] * 3}
    model = transformers.ResNetModel(transformers.ResNetConfig(layer_type="basic", **sizes))
    model.load_state_dict({name: source[_timm_name(name)] for name in model.state_dict()})
    model.embedder.embedder.convolution.padding = (0, 0)
    return model.eval().to(dtype)


def _timm_name(name: str) -> str:
    *_, part, parameter = name.split(".")
    kind = ("convolution", "normalization").index(part)
    if name.startswith("embedder"):
        return f"{('conv', 'bn')[kind]}1.{parameter}"
    stage, block, *index = map(int, re.findall(r"\d", name))
    layer = f"{('conv', 'bn')[kind]}{index[0] + 1}" if index else f"downsample.{kind}"
    return f"layer{stage + 1}.{block}.{layer}.{parameter}"


def _pretrained(kind: Any, checkpoint: Checkpoint) -> Any:
    checkpoint.fetch("config.json")
    folder = checkpoint.fetch("model.safetensors").parent
    bars: Any = transformers.logging
    shown = bars.is_progress_bar_enabled()
    bars.disable_progress_bar()
    try:
        return kind.from_pretrained(folder, dtype=torch.float32, use_safetensors=True)
    finally:
        if shown:
            bars.enable_progress_bar()


def _run(forward: Callable[[Pixels], list[torch.Tensor]], images: Pixels) -> list[tuple[Floats, ...]]:
    """Each image's rows of the network's outputs."""
    with _explaining_memory(), torch.inference_mode():
        outputs = [output.float() for output in forward(images)]
        if not all(output.isfinite().all() for output in outputs):
            raise TagboxError("The GPU gave values that are not numbers. Update its driver, or use the device cpu.")
        return list(zip(*(output.cpu().numpy() for output in outputs), strict=True))


def _dinov2(model: Any, images: Pixels) -> list[torch.Tensor]:
    tokens = model(_normalised(images, DINOV2, model.embeddings.cls_token)).last_hidden_state
    return [tokens[:, 0], tokens[:, 1 + REGISTERS :]]


def _owlvit(model: Any, images: Pixels) -> list[torch.Tensor]:
    """The detector's own steps, on only the images' part of its square."""
    tower, head = model.owlvit.vision_model, model.class_head
    lead, positions = tower.embeddings.class_embedding, tower.embeddings.position_embedding.weight
    places = torch.from_numpy(owlvit_places(images[0])).to(lead.device)
    patches = tower.embeddings.patch_embedding(_normalised(images, OWLVIT, lead)).flatten(2).transpose(1, 2)
    x = torch.cat([(lead + positions[0]).expand(len(images), 1, -1), patches + positions[1:][places]], 1)
    x = tower.post_layernorm(tower.encoder(inputs_embeds=tower.pre_layernorm(x)).last_hidden_state).float()
    x = model.layer_norm(x[:, 1:] * x[:, :1])
    boxes = torch.sigmoid(model.box_head(x) + model.box_bias.to(x.device)[places])
    return [boxes, head.dense0(x), head.logit_shift(x)[..., 0], head.elu(head.logit_scale(x))[..., 0] + 1]


def _resnet(model: Any, images: Pixels) -> list[torch.Tensor]:
    pixels = functional.pad(_normalised(images, RESNET, next(model.parameters())), STEM_PADDING * 2)
    return [layer.permute(0, 2, 3, 1) for layer in model(pixels, output_hidden_states=True).hidden_states[2:]]


_NETWORKS = {DINOV2: (_load_dinov2, _dinov2), OWLVIT: (_load_owlvit, _owlvit), RESNET: (_load_resnet, _resnet)}


def _normalised(images: Pixels, checkpoint: Checkpoint, like: torch.Tensor) -> torch.Tensor:
    """The network's input, in the type and on the device of `like`. The pixels travel there as bytes."""
    pixels = torch.from_numpy(images).to(like.device) / 255
    pixels = (pixels - pixels.new_tensor(checkpoint.mean)) / pixels.new_tensor(checkpoint.deviation)
    return pixels.permute(0, 3, 1, 2).contiguous().to(like.dtype)


@contextmanager
def _explaining_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # Only CUDA has a type of its own for it.
        if "out of memory" not in str(error):
            raise
        raise TagboxError("The GPU is out of memory. Close other programs on it, or use the device cpu.") from error
