"""The workers of a Ray cluster."""

import os
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import ray
from ray.exceptions import RayError, RayTaskError

from tagbox.compute.threads import gpu_threads, parallel_map
from tagbox.compute.workers import Threads
from tagbox.core.files import cache_folder
from tagbox.errors import TagboxError

VERSION = metadata.version("tagbox")
LARGEST_TASK = {"CPU": 16, "GPU": 256}
"""Items a task: enough to hide Ray's overhead, and few enough that the last task does not keep all waiting."""
TASKS_AHEAD = 4
RETRIES = 5


class Cluster:
    """Spreads work over the cluster that this process is connected to, a core or a GPU to each task."""

    remote: ClassVar[bool] = True

    def __init__(self, *, gpu: bool = False) -> None:
        self.resource = "GPU" if gpu else "CPU"
        if not self._slots():
            hint = " Add a machine that has one, or use the device cpu." if gpu else ""
            raise TagboxError(f"The Ray cluster has no {self.resource} to run on.{hint}")

    def __reduce__(self) -> tuple[type[Threads], tuple[()]]:
        """A task that is sent these workers, as part of a feature store, gets its own threads instead."""
        return Threads, ()

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        slots, gpu = self._slots(), self.resource == "GPU"
        task = ray.remote(num_cpus=int(not gpu), num_gpus=int(gpu), max_calls=0, max_retries=RETRIES)(_work)
        pending: deque[Any] = deque()
        with _beacon(cache_folder().absolute()) as beacon:
            job = ray.put(_Job(function, gpu, beacon, VERSION))
            try:
                for chunk in _chunks(items, slots, LARGEST_TASK[self.resource]):
                    pending.append(task.remote(job, chunk))
                    if len(pending) > TASKS_AHEAD * slots:
                        yield from _collect(pending.popleft())
                while pending:
                    yield from _collect(pending.popleft())
            finally:
                for abandoned in pending if ray.is_initialized() else ():
                    ray.cancel(abandoned)

    def _slots(self) -> int:
        return int(ray.cluster_resources().get(self.resource, 0))


@dataclass(frozen=True)
class _Job:
    function: Callable[[Any], Any]
    gpu: bool
    beacon: Path
    version: str


def _work(job: _Job, items: list[Any]) -> list[Any]:
    """One task, on a worker."""
    if job.version != VERSION:
        raise TagboxError(f"A Ray worker has tagbox {VERSION}. Install {job.version} on every machine.")
    if not job.beacon.exists():
        raise TagboxError(
            f"A Ray worker does not share the cache {job.beacon.parent}. "
            "Set TAGBOX_CACHE to a folder that every machine has at the same path."
        )
    os.environ["TAGBOX_CACHE"] = str(job.beacon.parent)
    function, items = deepcopy((job.function, items))  # Ray lends its arrays read-only.
    return list(parallel_map(function, items, gpu_threads()) if job.gpu else map(function, items))


def _collect(task: Any) -> list[Any]:
    """A task's results, copied out of Ray's memory, or the error that a local run would have raised."""
    try:
        return deepcopy(list(ray.get(task)))
    except RayError as error:
        if isinstance(error, RayTaskError) and isinstance(error.cause, TagboxError | OSError | MemoryError):
            raise error.cause from None
        raise TagboxError(
            f"A Ray task failed: {str(error).strip()}\nCheck that every machine has tagbox and enough memory, and run "
            "again. The images described so far are kept."
        ) from error


def _chunks[T](items: Iterable[T], slots: int, largest: int) -> Iterator[list[T]]:
    """Each is a quarter of a worker's share of the items before it, so that a few items still reach every worker."""
    rest, given = iter(items), 0
    while chunk := list(islice(rest, min(1 + given // (4 * slots), largest))):
        given += len(chunk)
        yield chunk


@contextmanager
def _beacon(folder: Path) -> Iterator[Path]:
    """A new file, which a worker sees only if it shares `folder`."""
    path = folder / f".beacon-{uuid.uuid4().hex}"
    folder.mkdir(parents=True, exist_ok=True)
    path.touch()
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
