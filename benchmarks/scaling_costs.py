"""What each further image costs `tagbox predict`, stage by stage, alone and on Ray.

    python benchmarks/scaling_costs.py IMAGES --tags TABLE [--method accurate] [--device auto] [--ray local]

A model is learned on a sample first. The stages then run on `--images` images with an empty feature cache, after a few
others have loaded the networks.
"""

import argparse
import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tagbox
from tagbox.data.files import cache_folder
from tagbox.data.images import ImageSource
from tagbox.features.workers import core_count
from tagbox.methods.model_file import Model
from tagbox.methods.runner import Runner, running


def timed(function: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def stages(runner: Runner, model: Model, sources: Sequence[ImageSource], output: Path) -> dict[str, float]:
    """The totals for all of `sources`."""
    stored = sum(status.st_size for _, status in runner.store.cache.files())
    gallery, describing = timed(runner.describe, sources)
    findings, finding = timed(runner.predict, model, gallery)
    names = tuple(source.name for source in sources)
    _, writing = timed(tagbox.Annotations(findings, names).save, output)
    tracemalloc.start()
    tagbox.Annotations(runner.predict(model, runner.describe(sources)), names).save(output)
    memory = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "describe ms": 1e3 * describing,
        "find boxes ms": 1e3 * finding,
        "write ms": 1e3 * writing,
        "cache KB": (sum(status.st_size for _, status in runner.store.cache.files()) - stored) / 1e3,
        "output KB": sum(path.stat().st_size for path in output.rglob("*") if path.is_file()) / 1e3,
        "peak memory KB": memory / 1e3,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", metavar="IMAGES")
    parser.add_argument("--tags", metavar="TABLE")
    parser.add_argument("--method", default="accurate")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--ray", metavar="ADDRESS|local", help="also time the stages on this cluster")
    parser.add_argument("--images", type=int, default=100)
    options = parser.parse_args()

    dataset = tagbox.Dataset.from_folder(options.folder, tags=options.tags)
    model = tagbox.Annotator(options.method, device=options.device).fit(dataset.sample(10)).model_
    sources, first = dataset.images[: options.images], dataset.images[options.images :][: 2 * core_count()]
    print(f"An image, over {len(sources)} images and {len(model.classes)} classes on {core_count()} cores:")
    shared = cache_folder().absolute()
    for ray in dict.fromkeys([None, options.ray]):
        with tempfile.TemporaryDirectory(dir=shared) as folder:  # Where a cluster's workers see it.
            Path(folder, "models").symlink_to(shared / "models")
            os.environ["TAGBOX_CACHE"] = folder
            start = time.perf_counter()
            with running(options.method, options.device, ray) as runner:
                runner.predict(model, runner.describe(first or sources[:1]))
                ready = time.perf_counter() - start
                costs = stages(runner, model, sources, Path(folder, "out"))
        figures = ", ".join(f"{name} {total / len(sources):.1f}" for name, total in costs.items())
        print(f"{'Ray' if ray else 'Threads'} (warmed up in {ready:.1f} s): {figures}")


if __name__ == "__main__":
    main()
