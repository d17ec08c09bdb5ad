"""Time indexing a folder, and queries against an index of 10,000 images that repeats the folder's words.

python benchmarks/search_speed.py SETS/aerial/images
"""

import argparse
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tagbox import SearchIndex
from tagbox.data.sources import image_sources
from tagbox.search.collection import Collection
from tagbox.search.inverted import InvertedFile

QUERIES = 40


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("images", type=Path)
    parser.add_argument("--size", type=int, default=10_000, help="images in the index")
    options = parser.parse_args()
    sources = image_sources(options.images)
    collection, describing = timed(Collection, sources, None)
    vocabulary, learning = timed(collection.learn_vocabulary, 0)
    bags, assigning = timed(collection.bags, vocabulary)
    print(f"{len(bags)} images: features {describing:.1f} s, vocabulary {learning:.1f} s, words {assigning:.1f} s")
    inverted, filing = timed(InvertedFile.build, list(islice(cycle(bags), options.size)), len(vocabulary))
    with TemporaryDirectory() as folder:
        path = Path(folder, "index")
        SearchIndex(list(map(str, range(options.size))), [None] * options.size, 0, (), vocabulary, inverted).save(path)
        index, loading = timed(SearchIndex.load, path)
        print(
            f"{len(index)} images: filing {filing:.1f} s, {path.stat().st_size / 1e6:.0f} MB, loading {loading:.1f} s"
        )
    index.search(sources[0])  # Loads the compiled loops.
    step = max(len(sources) // QUERIES, 1)
    for name, function, queries in (
        ("A query from its file", index.search, sources),
        ("Scoring alone", inverted.scores, bags),
    ):
        times = [1000 * timed(function, query)[1] for query in queries[::step]]
        print(f"{name}: median {np.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main()
