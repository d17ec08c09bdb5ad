"""Running one function over many items on all cores."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

from tagbox.core.overrides import SharedOverride

single_threaded_blas = SharedOverride(lambda: _pools().limit(limits=1, user_api="blas"))
"""Holds BLAS to one thread, for work that is spread over threads already or has only small products."""
BATCHES_A_CORE = 8


def core_count() -> int:
    """The cores that this process may use, by its affinity and its container's CPU quota."""
    import joblib  # Slow to import, and some commands start no thread.

    return int(joblib.cpu_count())


def _pools() -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import brings new ones."""
    return _find_pools(len(sys.modules))


@lru_cache(1)
def _find_pools(_modules: int) -> ThreadpoolController:
    return ThreadpoolController()


def _limit_large_pools() -> AbstractContextManager[object]:
    pools, cores = _pools(), core_count()
    large = [pool["filepath"] for pool in pools.info() if pool["num_threads"] > cores]
    limit: AbstractContextManager[object] = pools.select(filepath=large).limit(limits=cores)
    return limit


pools_within_quota = SharedOverride(_limit_large_pools)
"""Holds BLAS and OpenMP to `core_count` threads. They count the host's cores, whatever the container's quota."""


def gpu_threads() -> int:
    """Enough threads that every core decodes an image while as many images wait for the GPU."""
    return 2 * core_count()


def parallel_map[T, R](function: Callable[[T], R], items: Iterable[T], threads: int | None = None) -> Iterator[R]:
    """Yield `function(item)` in order, by default one item a core, with only a few results in memory.

    The workers are threads, so `function` should spend its time in code that releases the GIL.
    """
    threads = threads or core_count()
    pending: deque[Future[R]] = deque()
    with single_threaded_blas, ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def batched_map[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Map on all cores in batches, for items that take less time than handing one to a thread."""
    step = 1 + len(items) // (BATCHES_A_CORE * core_count())
    batches = parallel_map(lambda start: list(map(function, items[start : start + step])), range(0, len(items), step))
    return [result for batch in batches for result in batch]
