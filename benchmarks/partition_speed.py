"""Time `ContextPartitioner.fit` on generated points, each case in a process of its own.

python benchmarks/partition_speed.py
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from tagbox.partition import ContextPartitioner

CASES = [
    *((300, 300, kernel, "auto", 3) for kernel in ("diffusion", "linear", "rbf")),
    (3000, 1000, "rbf", "auto", 3),
    (100_000, 20_000, "linear", "auto", 3),
    (100_000, 20_000, "linear", "auto", 0),
    (100_000, 20_000, "linear", "sgd", 3),
    (100_000, 20_000, "diffusion", "auto", 3),
]
WIDTH = 384


def measure(count, others, kernel, solver, shift):
    """Two groups and a context, each shifted along its own axis. The variances fall off as an embedding's do."""
    rng = np.random.default_rng(0)
    groups = np.concatenate([rng.integers(2, size=count), np.full(others, 2)])
    points = rng.standard_normal((count + others, WIDTH))
    points /= np.sqrt(1 + np.arange(WIDTH) / 4)
    points[np.arange(len(points)), 4 + groups] += shift
    model = ContextPartitioner(kernel=kernel, solver=solver, random_state=0)
    model.fit(points[:50], context=points[-50:])  # Loads the compiled loops.
    wall, cpu = time.perf_counter(), time.process_time()
    wrong = np.mean(model.fit_predict(points[:count], context=points[count:]) != groups[:count])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return f"{wall:.2f} | {cpu:.2f} | {peak:.2f} | {100 * min(wrong, 1 - wrong):.1f}"


if __name__ == "__main__":
    print("| Points | Context | Kernel | Solver | Groups' shift | Wall, s | CPU, s | Peak, GB | Error, % |")
    print("|--:|--:|---|---|--:|--:|--:|--:|--:|")
    for case in CASES:
        with ProcessPoolExecutor(1) as pool:
            print("| {:,} | {:,} | {} | {} | {} |".format(*case), pool.submit(measure, *case).result(), "|", flush=True)
