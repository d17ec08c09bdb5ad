"""The workers that describe and score images: this machine's threads, or a Ray cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from typing import ClassVar, Protocol

from tagbox.compute.threads import core_count, gpu_threads, parallel_map, pools_within_quota
from tagbox.errors import InputError, TagboxError
from tagbox.networks.runtime import cores_a_call


class Workers(Protocol):
    """Runs a function over many items. If `remote`, it does so in other processes, perhaps on other machines."""

    remote: ClassVar[bool]

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Yield `function(item)` in order.

        `function` is a module's function, a bound method or a `partial` of one, over plain data, describers and the
        feature store. It changes nothing but the cache, and may be run twice.
        """


@dataclass(frozen=True)
class Threads:
    """Workers in this process: `count` threads, or one a core.

    Items that are too few to give each core one, such as a single frame, share all cores inside the networks.
    """

    count: int | None = None
    remote: ClassVar[bool] = False

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        rest, threads = iter(items), self.count or core_count()
        first = list(islice(rest, threads))
        cores = threads if len(first) < threads else 1
        return parallel_map(partial(_on_cores, cores, function), chain(first, rest), threads)


def _on_cores[T, R](cores: int, function: Callable[[T], R], item: T) -> R:
    cores_a_call.set(cores)  # The thread ends with its map, so nothing is restored.
    return function(item)


@contextmanager
def open_workers(device: str = "cpu", ray: str | None = None) -> Iterator[Workers]:
    """Workers that feed `device`: this machine's threads, or those of the Ray cluster at `ray`."""
    if ray is None:
        with pools_within_quota:
            yield Threads(None if device == "cpu" else gpu_threads())
        return
    if not isinstance(ray, str):
        raise InputError(f'ray must be "local", a cluster\'s "HOST:PORT" or None, not {ray!r}.')
    if device == "mps":
        raise InputError("Ray cannot hand out Apple's GPU. Leave Ray out, or use the device cpu.")
    if not find_spec("ray"):
        raise TagboxError("Ray is not installed. Install tagbox with its `ray` extra.")
    from tagbox.compute.cluster import Cluster
    from tagbox.compute.connection import connected

    with connected(ray), pools_within_quota:
        yield Cluster(gpu=device == "cuda")
