"""A method made ready to run, with its device, workers and feature store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tagbox.compute.devices import backend_on, check_device, choose_device
from tagbox.compute.workers import open_workers
from tagbox.data.images import ImageSource
from tagbox.errors import InputError
from tagbox.features.patches import PatchDescriber
from tagbox.features.store import Describer, FeatureStore
from tagbox.method import Method
from tagbox.pipeline.settings import Settings
from tagbox.runner.images import DistinctImages
from tagbox.runner.model import WITH_NETWORKS, Model, method_class

GLANCE_PATCHES, GLANCE_SIDE = 100, 200


@dataclass(frozen=True, eq=False)
class Runner:
    """A method with the feature store that it reads from, and a cheap `glance` at an image if it has networks."""

    method: Method[Any]
    store: FeatureStore
    glance: Describer | None = None

    def describe(self, sources: Sequence[ImageSource], model: Model | None = None) -> DistinctImages:
        """Cache the features of the images that can be read: those for learning, or those that `model` needs."""
        return DistinctImages.of(self.store.describe(sources, self.method.describers(model and model.parameters)))


@contextmanager
def open_runner(
    method: str, device: str = "auto", ray: str | None = None, settings: Settings | None = None
) -> Iterator[Runner]:
    """Run a method on a device, and on the Ray cluster at `ray` if one is given."""
    kind, has_networks = method_class(method), method in WITH_NETWORKS
    if settings is not None and not (has_networks and isinstance(settings, Settings)):
        raise InputError(f"settings must be None, or a Settings for the methods {' and '.join(WITH_NETWORKS)}.")
    check_device(device)
    device = choose_device(device) if has_networks else "cpu"
    with open_workers(device, ray) as workers:
        glance = PatchDescriber(backend_on(device), GLANCE_SIDE, GLANCE_PATCHES) if has_networks else None
        yield Runner(kind(device, settings) if has_networks else kind(), FeatureStore(workers=workers), glance)
