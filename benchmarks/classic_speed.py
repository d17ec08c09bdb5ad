"""Time `tagbox annotate --method classic` at the size of the experiments of Ries et al.

    python benchmarks/classic_speed.py SETS/logos SETS/voc

Each class has 70 positives, and there are 6,000 negatives, all at 1024 x 768. They are enlarged, shifted copies of the
first set's first two classes and of the second set's images. The first run starts with an empty feature cache. The
second learns another class against the same negatives. Needs Linux, and leaves 2 GB in the output folder.
"""

import argparse
import tempfile
from itertools import compress
from pathlib import Path

import cv2
import numpy as np
from sets import print_header, print_row, timed

from tagbox.compute.threads import parallel_map
from tagbox.data.dataset import Dataset

POSITIVES = 70
SIZE_WH = (1024, 768)


def write_copies(paths, count, folder):
    def write(first):
        pixels, rng = cv2.imread(str(paths[first])), np.random.default_rng(first)
        for number in range(first, count, len(paths)):
            large = cv2.resize(pixels, np.add(SIZE_WH, rng.integers(1, 200, 2)).tolist())
            x, y = rng.integers(0, np.subtract(large.shape[1::-1], SIZE_WH))
            cv2.imwrite(str(folder / f"{number}.jpg"), large[y : y + SIZE_WH[1], x : x + SIZE_WH[0]])

    folder.mkdir(parents=True, exist_ok=True)
    if len(list(folder.iterdir())) < count:
        list(parallel_map(write, range(min(len(paths), count))))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("objects", type=Path, help="a folder with images/ and tags.csv")
    parser.add_argument("scenes", type=Path, help="a folder with images/")
    parser.add_argument("--negatives", type=int, default=6000)
    parser.add_argument("-o", "--output", type=Path, default=Path("benchmark-results"))
    options = parser.parse_args()
    dataset = Dataset.from_folder(options.objects / "images", tags=options.objects / "tags.csv")
    copies = options.output.resolve() / f"classic-speed-{options.negatives}"
    write_copies(sorted((options.scenes / "images").iterdir()), options.negatives, copies / "background")
    for label in range(2):
        paths = [image.content for image in compress(dataset.images, dataset.tags[:, label])]
        write_copies(paths, POSITIVES, copies / f"class{label}")
    work = Path(tempfile.mkdtemp(prefix="run-", dir=copies))
    print_header("Run", "Wall, s", "CPU, s", "Peak, GB")
    for label, name in enumerate(("Cold", "A further class")):
        line = f"tagbox annotate ../class{label} --background ../background --method classic -o out{label}"
        print_row(name, timed(line.split(), cache=work / "cache", cwd=work))


if __name__ == "__main__":
    main()
