"""Time the commands that surround a method, on a generated run: the report, `export`, `evaluate` and `--help`.

    python benchmarks/commands_speed.py [--images 100 10000] [--keep FOLDER]

The run has 640 x 480 JPEGs in ten classes, a fifth of them background, with 2 boxes and 20 candidates an image.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

import tagbox
from tagbox.data.images import ImageSource
from tagbox.formats import FORMATS
from tagbox.formats.coco import write_coco
from tagbox.method import Evidence
from tagbox.report.review import write_report
from tagbox.runner.findings import ClassFindings, Findings, ImageFindings

CLASSES, CANDIDATES, KEPT = 10, 20, 2
SIZE_WH = (640, 480)


def generate(folder: Path, count: int) -> tagbox.Annotations:
    """Random parts of a mosaic of photographs, with random boxes."""
    rng = np.random.default_rng(0)
    photographs = [getattr(skimage.data, name)()[:300, :400] for name in ("coffee", "chelsea", "rocket", "astronaut")]
    mosaic = np.vstack([np.hstack([photographs[tile] for tile in row]) for row in rng.integers(0, 4, (12, 12))])
    folder.mkdir(parents=True)
    images = []
    for number in range(count):
        x, y = rng.integers(0, np.subtract(mosaic.shape[1::-1], SIZE_WH))
        source = ImageSource(f"{number}.jpg", folder / f"{number}.jpg")
        Image.fromarray(mosaic[y : y + SIZE_WH[1], x : x + SIZE_WH[0]]).save(source.content, quality=90)
        images.append(findings_of(source, () if number % 5 == 4 else (int(rng.integers(CLASSES)),), rng))
    findings = Findings(folder, [ClassFindings(f"class {label}") for label in range(CLASSES)], images)
    return tagbox.Annotations(findings, tuple(image.source.name for image in images))


def findings_of(source: ImageSource, tags: tuple[int, ...], rng: np.random.Generator) -> ImageFindings:
    count = CANDIDATES * len(tags)
    corners = rng.uniform(0, 250, (count, 2))
    xyxy = np.hstack([corners, corners + rng.uniform(30, 220, (count, 2))])
    boxes = tagbox.Boxes(xyxy, np.repeat(tags, CANDIDATES), np.sort(rng.random(count))[::-1])
    evidence = {tag: Evidence({"patches": rng.integers(0, 256, (21, 28), np.uint8)}) for tag in tags}
    return ImageFindings(source, source.digest(), SIZE_WH, boxes, np.arange(count) < KEPT, tags, (), evidence)


def command(*arguments: object) -> str:
    """Run `tagbox` in a new process. Returns its peak memory."""
    program = shutil.which("tagbox", path=Path(sys.executable).parent)
    # A child's peak includes that of its parent, so a small process stands between.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, capture_output=True); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    peak = int(subprocess.check_output([sys.executable, "-S", "-c", measure, program, *map(str, arguments)]))
    return f"{peak / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB"


def measure(folder: Path, count: int) -> None:
    annotations, out, truth = generate(folder / "photos", count), folder / "out", folder / "truth.json"
    write_coco(annotations.box_set(0.9), truth)
    (folder / "report").mkdir()
    steps: dict[str, Callable[[], object]] = {
        "tagbox --help": partial(command, "--help"),
        "the report alone": partial(write_report, annotations.findings, folder / "report"),
        "Annotations.save": partial(annotations.save, out),
        "tagbox evaluate": partial(command, "evaluate", out, truth),
        "tagbox.evaluate": partial(tagbox.evaluate, out, truth),
        **{
            f"tagbox export {name}": partial(command, "export", out, "--format", name, "-o", folder / name)
            for name in FORMATS
        },
        "Annotations.export yolo": partial(annotations.export, folder / "api", "yolo"),
    }
    for name, step in steps.items():
        started = time.perf_counter()
        result = step()
        peak = result if isinstance(result, str) else ""
        print(f"{count:>7,} images  {name:<28}{time.perf_counter() - started:7.2f} s  {peak}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, nargs="+", default=[100, 10_000], help="the sizes of run to time")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the files")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TAGBOX_CACHE"] = str(Path(scratch, "cache"))
        for count in arguments.images:
            measure((arguments.keep or Path(scratch)).resolve() / str(count), count)


if __name__ == "__main__":
    main()
