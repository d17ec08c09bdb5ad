"""Opening the feature store that suits a device and a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from tagbox.errors import InputError, TagboxError
from tagbox.features.store import FeatureStore
from tagbox.features.workers import gpu_threads


@contextmanager
def open_store(device: str = "cpu", ray: str | None = None) -> Iterator[FeatureStore]:
    """A store whose workers feed `device`: this machine's threads, or those of the Ray cluster at `ray`."""
    if ray is None:
        yield FeatureStore(threads=None if device == "cpu" else gpu_threads())
        return
    if not isinstance(ray, str):
        raise InputError(f'ray must be "local", a cluster\'s "HOST:PORT" or None, not {ray!r}.')
    if device == "mps":
        raise InputError("Ray cannot hand out Apple's GPU. Leave Ray out, or use the device cpu.")
    if not find_spec("ray"):
        raise TagboxError("Ray is not installed. Install tagbox with its `ray` extra.")
    from tagbox.features.cluster import ClusterStore
    from tagbox.features.connection import connected

    with connected(ray):
        yield ClusterStore(gpu=device == "cuda")
