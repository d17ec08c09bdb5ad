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
from dataclasses import replace
from pathlib import Path
from typing import Any

import tagbox
from tagbox.compute.threads import core_count
from tagbox.core.files import cache_folder
from tagbox.data.images import ImageSource
from tagbox.report import review
from tagbox.runner.findings import Findings
from tagbox.runner.model import Model
from tagbox.runner.predicting import predict_images
from tagbox.runner.runner import Runner, open_runner

COPIES = 20


def timed(function: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def save(findings: Findings, output: Path) -> None:
    tagbox.Annotations(findings, tuple(image.source.name for image in findings.images)).save(output)


def peak_memory(runner: Runner, model: Model, sources: Sequence[ImageSource], output: Path) -> float:
    """The bytes that the findings hold and that writing them takes, the latter over many copies to hide fixed costs."""
    tracemalloc.start()
    findings = predict_images(runner, model, runner.describe(sources))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    copies = [
        replace(image, source=replace(image.source, name=f"{number}/{image.source.name}"))
        for number in range(COPIES)
        for image in findings.images
    ]
    tracemalloc.start()
    save(replace(findings, images=copies), output)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return held + peak / COPIES


def stages(runner: Runner, model: Model, sources: Sequence[ImageSource], output: Path) -> dict[str, float]:
    """The totals for all of `sources`."""
    stored = sum(status.st_size for _, status in runner.store.cache.files())
    images, describing = timed(runner.describe, sources)
    findings, finding = timed(predict_images, runner, model, images)
    _, writing = timed(save, findings, output)
    return {
        "describe ms": 1e3 * describing,
        "find boxes ms": 1e3 * finding,
        "write ms": 1e3 * writing,
        "cache KB": (sum(status.st_size for _, status in runner.store.cache.files()) - stored) / 1e3,
        "output KB": sum(path.stat().st_size for path in output.rglob("*") if path.is_file()) / 1e3,
        "memory KB": peak_memory(runner, model, sources, output.with_name("copies")) / 1e3,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", metavar="IMAGES")
    parser.add_argument("--tags", metavar="TABLE")
    parser.add_argument("--method", default="accurate")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--ray", metavar="ADDRESS|local", help="also time the stages on this cluster")
    parser.add_argument("--images", type=int, default=60)
    options = parser.parse_args()

    review.MOST_EMBEDDED = 0  # As in a large run.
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
            with open_runner(options.method, options.device, ray) as runner:
                predict_images(runner, model, runner.describe(first or sources[:1]))
                ready = time.perf_counter() - start
                costs = stages(runner, model, sources, Path(folder, "out"))
        figures = ", ".join(f"{name} {total / len(sources):.1f}" for name, total in costs.items())
        print(f"{'Ray' if ray else 'Threads'} (warmed up in {ready:.1f} s): {figures}")


if __name__ == "__main__":
    main()
