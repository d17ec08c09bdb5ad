"""`accurate` and `fast` as methods."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import ClassVar

from tagbox.compute.devices import backend_on
from tagbox.compute.threads import parallel_map, single_threaded_blas
from tagbox.features.store import Described, Describer, FeatureStore
from tagbox.method import Finding, Learned, Task
from tagbox.pipeline import scoring, stages
from tagbox.pipeline.model import Detector, PipelineModel
from tagbox.pipeline.reading import FeatureReader, network_describers
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.state import State
from tagbox.pipeline.training_set import TrainingSet


class Pipeline:
    """A method whose networks run on `device`. It learns with `settings`, and applies a model with the model's own."""

    model_type = PipelineModel
    has_candidates: ClassVar[bool]

    def __init__(self, device: str = "cpu", settings: Settings | None = None) -> None:
        self.device, self.settings = device, settings or Settings()

    def describers(self, model: PipelineModel | None = None) -> Sequence[Describer]:
        settings = model.settings if model else self.settings
        backend = backend_on(self.device, int8=settings.features.int8)
        return network_describers(backend, settings, self.has_candidates, tiled=False)

    def fit(self, task: Task, store: FeatureStore, state: State | None = None) -> Learned[PipelineModel]:
        with single_threaded_blas:
            return stages.fit(task, self.reader(store, self.settings.with_rounds(task.rounds)), state or {})

    def detect(
        self,
        model: PipelineModel,
        images: Sequence[Described],
        labels: Sequence[int],
        store: FeatureStore,
        state: State | None = None,
    ) -> Iterator[Mapping[int, Finding]]:
        found = []
        for detector in (each.only(set(labels)) for each in model.detectors):
            if detector.classes:
                held = state[detector.tiled].data if state else None
                found.append(_detect_all(self.reader(store, model.settings, detector.tiled), detector, images, held))
        return (dict(sorted(ChainMap(*parts).items())) for parts in zip(*found, strict=True))

    def reader(self, store: FeatureStore, settings: Settings, tiled: bool = False) -> FeatureReader:
        """What the stages read features through."""
        backend = backend_on(self.device, int8=settings.features.int8)
        return FeatureReader(store, backend, settings, self.has_candidates, tiled)


class Accurate(Pipeline):
    """Evidence, words and a latent model make a first choice among OWL-ViT's boxes, and self-training improves it."""

    has_candidates = True


class Fast(Pipeline):
    """The regions of a map of DINOv2 patches are the boxes. It uses no network that was trained on boxes or text."""

    has_candidates = False


def _detect_all(
    reader: FeatureReader, detector: Detector, images: Sequence[Described], data: TrainingSet | None
) -> Iterator[dict[int, Finding]]:
    """The findings in each image. Those that the training set does not hold go to the store's workers."""
    held, pyramids = (data.by_digest, data.pyramids) if data else ({}, None)

    def detect_held(image: Described) -> dict[int, Finding]:
        return scoring.detect(detector, reader.settings, held[image.digest], partial(reader.pyramid, pyramids, image))

    others = [image for image in images if image.digest not in held]
    reader.describe_tiles(others)
    found = reader.store.workers.map(partial(_read_and_detect, reader, detector), others)
    found_here = parallel_map(detect_held, [image for image in images if image.digest in held])
    return (next(found_here if image.digest in held else found) for image in images)


def _read_and_detect(reader: FeatureReader, detector: Detector, image: Described) -> dict[int, Finding]:
    return scoring.detect(detector, reader.settings, *scoring.read_for(detector, reader, image))
