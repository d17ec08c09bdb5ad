"""Running the networks on ONNX Runtime, from graphs that are built once into the cache."""

import os
import threading
import zlib
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tagbox.core.arrays import Floats, Pixels
from tagbox.core.files import atomic_path, cache_folder
from tagbox.networks.hub import Checkpoint
from tagbox.networks.specs import DINOV2, OWLVIT, RESNET, Detections, Layers, Tokens, owlvit_places

GRAPH_VERSION = 3
"""Part of file names and cache keys: raise it when a graph would give other values."""
POSITION_GRID = 37
TOWERS = {DINOV2: "dinov2", OWLVIT: "owlvit_image", RESNET: "resnet"}

cores_a_call: ContextVar[int] = ContextVar("cores_a_call", default=1)
"""How many cores this thread's calls of a network use. The values are the same for any number."""
_loading = threading.Lock()


@dataclass(frozen=True)
class OnnxBackend:
    """The CPU backend. One core to each image wastes less than splitting an image over several."""

    int8: bool = True

    @property
    def key(self) -> str:
        """Releases of ONNX Runtime round int8 products differently, so their features must not be mixed."""
        return f"onnx {GRAPH_VERSION} {f'int8 {_onnxruntime().__version__}' if self.int8 else 'float32'}"

    def load(self, checkpoint: Checkpoint) -> None:
        """The first call opens the session, since only then is its number of cores known."""
        with _loading:
            _prepare_graph(TOWERS[checkpoint], checkpoint, int8=self.int8)

    def dinov2(self, rgb: Pixels) -> Tokens:
        down, across = (_resampler(side // DINOV2.patch) for side in rgb.shape[:2])
        inputs = {"pixels": _cut(rgb, DINOV2.patch), "down": down, "across": across}
        whole, patches = self._session(DINOV2).run(None, inputs)
        return Tokens(whole[0], patches)

    def owlvit(self, rgb: Pixels) -> Detections:
        inputs = {"pixels": _cut(rgb, OWLVIT.patch), "places": owlvit_places(rgb)}
        boxes, embeddings, shift, scale = self._session(OWLVIT).run(None, inputs)
        return Detections(boxes, embeddings, shift[:, 0], scale[:, 0])

    def resnet(self, rgb: Pixels) -> Layers:
        return Layers(*(layer[0] for layer in self._session(RESNET).run(None, {"pixels": rgb[None]})))

    def _session(self, checkpoint: Checkpoint) -> Any:
        with _loading:
            return _shared_session(TOWERS[checkpoint], checkpoint, int8=self.int8, cores=cores_a_call.get())


def open_session(tower: str, checkpoint: Checkpoint, *, int8: bool, cores: int = 1) -> Any:
    """A session for a function of `towers`."""
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # It wastes a busy machine's cores.
    options.enable_mem_pattern = False  # It would keep a plan for every shape of image.
    path = _graph_file(tower, checkpoint, int8=int8)  # Given bytes, a session would hold them for good.
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


_shared_session = cache(open_session)


@cache
def _onnxruntime() -> Any:
    """On import it would write a device id and queue an upload. The call serves if another module imported it first."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _graph_file(tower: str, checkpoint: Checkpoint, *, int8: bool) -> Path:
    """A graph that is missing from the cache, or damaged, is built.

    The file's name holds its checksum, since damaged weights would load and give wrong features.
    """
    folder = cache_folder() / "models"
    stem = f"{tower}-{checkpoint.revision[:8]}-v{GRAPH_VERSION}-{'int8' if int8 else 'float32'}"
    for path in folder.glob(f"{stem}-*.onnx"):
        if path.stem == f"{stem}-{_checksum(path):08x}":
            return path
    from tagbox.networks import towers

    graph = bytes(getattr(towers, tower)(int8=int8))
    with atomic_path(path := folder / f"{stem}-{zlib.crc32(graph):08x}.onnx") as unfinished:
        unfinished.write_bytes(graph)
    return path


_prepare_graph = cache(_graph_file)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        for chunk in iter(partial(file.read, 2**18), b""):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def _cut(rgb: Pixels, patch: int) -> Pixels:
    """A row for each patch."""
    grid = rgb.reshape(rgb.shape[0] // patch, patch, rgb.shape[1] // patch, patch * 3)
    return grid.swapaxes(1, 2).reshape(-1, patch * patch * 3)


@cache
def _resampler(count: int) -> Floats:
    """The matrix of antialiased bicubic resampling from DINOv2's position grid to `count` places."""
    identity = Image.fromarray(np.eye(POSITION_GRID, dtype=np.float32))
    return np.asarray(identity.resize((POSITION_GRID, count), Image.Resampling.BICUBIC))
