"""Seconds for `fit` from the cache, and for `refit` after one more corrected image (the median of five).

python benchmarks/refit_speed.py SETS/cards SETS/tiles
"""

import time

import numpy as np
from sets import parser, print_header, print_row, read_sets

from tagbox import Annotator


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def main():
    print_header("Set and method", "`fit`", "`refit`")
    for bench in read_sets(parser(__doc__).parse_args().sets):
        corrected = np.random.default_rng(0).permutation(np.flatnonzero(bench.dataset.tags.any(1)))[:5]
        for method in ("accurate", "fast"):
            annotator = Annotator(method).fit(bench.dataset)  # Fills the cache.
            fit = seconds(annotator.fit, bench.dataset)
            refits = [seconds(annotator.refit, bench.only([image]).truth) for image in corrected]
            print_row(f"`{bench.name}`, `{method}`", [fit, np.median(refits)])


if __name__ == "__main__":
    main()
