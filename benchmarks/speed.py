"""Time whole commands beside the peer, on the same images. Needs Linux and the gpu extra.

    python benchmarks/speed.py SETS/logos SETS/aerial

A cold run has the networks built and no features cached. The peer has nothing to do for an untagged image, so it is
timed on the tagged ones alone, and every time is divided by the images that the command read.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from sets import empty_cache, parser, print_header, print_row, read_sets, timed

METHODS = ("accurate", "fast")


def measure(bench, work):
    images, tags, count = bench.dataset.root, bench.dataset.root.with_name("tags.csv"), len(bench.dataset)
    peer = timed(["python", Path(__file__).with_name("peer.py"), images, tags, work / "peer.json"], cache=work)
    pace = peer.wall / bench.dataset.tags.any(1).sum()
    print_row(f"{bench.name}, peer", [peer.wall, 1000 * pace, 1, peer.peak], 2)
    for method in METHODS:
        cache = empty_cache(work / method)
        annotate = ["tagbox", "annotate", images, "--tags", tags, "--method", method, "--device", "cpu"]
        predict = ["tagbox", "predict", work / "out", images, "--device", "cpu", "-o", work / "predicted"]
        runs = {"cold": [*annotate, "-o", work / "out"], "again": [*annotate, "-o", work / "out"], "predict": predict}
        for name, command in runs.items():
            cost = timed(command, cache=cache)
            each = cost.wall / count
            print_row(f"{bench.name}, `{method}` {name}", [cost.wall, 1000 * each, pace / each, cost.peak], 2)
        size = sum(path.stat().st_size for path in (cache / "features").rglob("*") if path.is_file())
        print(f"| {bench.name}, `{method}` cache | {size / count / 1000:.0f} KB an image |")


def main():
    sets = read_sets(parser(__doc__).parse_args().sets)
    print_header("Run", "Seconds", "ms an image", "Times the peer's speed", "Peak GB")
    for bench in sets:
        with TemporaryDirectory() as work:
            measure(bench, Path(work))


if __name__ == "__main__":
    main()
