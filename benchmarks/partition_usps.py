"""Unmix two USPS digits, as on Lampert's poster: the table for 2 against 0, the maps of all pairs, and the digit 1.

    python benchmarks/partition_usps.py SETS/usps.npz -o OUT

The digits' labels draw the mixtures and score the splits. The partitioner sees only pixels.
"""

import argparse
import itertools
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score

from tagbox import ContextPartitioner, InputError
from tagbox.partition.problem import margins

RATIOS = (1, 10)
BASELINES = 2
PUBLISHED = {
    "k-means": ("5.9 ± 0.0", "36.3 ± 0.6"),
    "spectral clustering": ("", ""),
    "context 1": ("22.6 ± 2.1", "22.5 ± 2.6"),
    "context 3": ("23.4 ± 1.7", "27.5 ± 2.1"),
    "context 4": ("13.9 ± 3.2", "12.7 ± 2.1"),
    "context 5": ("20.4 ± 2.1", "19.5 ± 2.2"),
    "context 6": ("21.1 ± 1.4", "20.7 ± 2.1"),
    "context 7": ("5.8 ± 2.6", "6.0 ± 1.8"),
    "context 8": ("22.0 ± 3.1", "23.9 ± 3.4"),
    "context 9": ("8.0 ± 2.9", "6.6 ± 2.5"),
    "mean over contexts": ("17.2 ± 2.4", "17.4 ± 2.4"),
}


def errors(labels, truth):
    """Plain and balanced error in percent, each under its better naming of the parts."""
    wrong = labels != truth
    rates = np.array([wrong.mean(), (wrong[truth].mean() + wrong[~truth].mean()) / 2])
    return 100 * np.minimum(rates, 1 - rates)


def unmix(digits, rare, common, ratio, seed, options):
    """The errors of k-means and spectral clustering, then of each context in order, on one mixture."""
    rng = np.random.default_rng([seed, rare, common, ratio])
    truth = rng.permutation(options.size) < round(options.size / (1 + ratio))
    points = np.empty((options.size, digits[0].shape[1]))
    points[truth] = rng.choice(digits[rare], truth.sum(), replace=False)
    points[~truth] = rng.choice(digits[common], (~truth).sum(), replace=False)
    spectral = SpectralClustering(2, affinity="nearest_neighbors", n_neighbors=12, random_state=seed)
    splits = [baseline.fit_predict(points) for baseline in (KMeans(2, n_init=10, random_state=seed), spectral)]
    model = ContextPartitioner(kernel=options.kernel, solver=options.solver, loss=options.loss, random_state=seed)
    for other in sorted(set(range(10)) - {rare, common}):
        try:
            splits.append(model.fit_predict(points, context=rng.choice(digits[other], options.size, replace=False)))
        except InputError:  # No split was found, which scores as one part.
            splits.append(np.zeros(options.size))
    return np.array([errors(labels, truth) for labels in splits])


def print_table(digits, options):
    runs = np.array([[unmix(digits, 2, 0, ratio, seed, options) for ratio in RATIOS] for seed in range(options.seeds)])
    runs = np.concatenate([runs, runs[:, :, BASELINES:].mean(axis=2, keepdims=True)], axis=2)
    columns = [f"1:{ratio} {kind}" for ratio in RATIOS for kind in ("plain", "balanced", "poster")]
    print("| |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for row, (name, published) in enumerate(PUBLISHED.items()):
        cells = []
        for column in range(len(RATIOS)):
            cells += [f"{values.mean():.1f} ± {values.std():.1f}" for values in runs[:, column, row].T]
            cells.append(published[column])
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def all_pairs(digits, ratio, options):
    """(method, kind of error, rare digit, common digit). An even mixture is run once for both orders."""
    maps = np.full((BASELINES + 2, 2, 10, 10), np.nan)
    for rare, common in itertools.permutations(range(10), 2):
        if ratio == 1 and rare > common:
            maps[..., rare, common] = maps[..., common, rare]
            continue
        runs = np.mean([unmix(digits, rare, common, ratio, seed, options) for seed in range(options.pair_seeds)], 0)
        maps[..., rare, common] = *runs[:BASELINES], runs[BASELINES:].mean(axis=0), runs[BASELINES:].min(axis=0)
    return maps


def draw_pairs(digits, options):
    figure = Figure(figsize=(13, 12), layout="constrained")
    axes = figure.subplots(4, BASELINES + 2)
    for number, ratio in enumerate(RATIOS):
        maps = all_pairs(digits, ratio, options)
        methods, kinds = ("k-means", "spectral", "mean over contexts", "best context"), ("plain", "balanced")
        for (row, kind), (column, method) in itertools.product(enumerate(kinds), enumerate(methods)):
            title = f"1:{ratio}, {method}, {kind}: {np.nanmean(maps[column, row]):.1f}"
            print(title, flush=True)
            axis = axes[2 * number + row, column]
            shown = axis.imshow(np.nan_to_num(maps[column, row]), cmap="gray", vmin=0, vmax=50)
            axis.set(xticks=range(10), yticks=range(10), xlabel="common digit", ylabel="rare digit")
            axis.set_title(title, fontsize=10)
    figure.colorbar(shown, ax=axes, shrink=0.4, label="error, %")
    figure.savefig(options.output / "pairs.png")


def draw_ones(digits, options):
    """The most typical ones of each part, under the two contexts whose splits agree least."""
    figure, ones = Figure(figsize=(9, 3.6), layout="constrained"), digits[1][: options.size]
    models = {
        other: ContextPartitioner(kernel=options.kernel, random_state=0).fit(ones, context=images[: options.size])
        for other, images in enumerate(digits)
        if other != 1
    }
    pairs = itertools.combinations(models, 2)
    unlike = min(pairs, key=lambda pair: adjusted_rand_score(*(models[other].labels_ for other in pair)))
    for axes, other in zip(figure.subplots(4).reshape(2, 2), unlike, strict=True):
        model = models[other]
        order = np.argsort(-margins(model.decision_function(ones).T))
        for part, axis in enumerate(axes):
            members = order[model.labels_[order] == part]
            axis.imshow(np.hstack(ones[members[:20]].reshape(-1, 16, 16)), cmap="gray_r")
            axis.set(xticks=[], yticks=[], title=f"Against {other}, part {part + 1}: {len(members)} images")
    figure.savefig(options.output / "ones.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("usps", type=Path)
    parser.add_argument("-o", "--output", type=Path, help="a folder for the pictures; without it, only the table")
    parser.add_argument("--size", type=int, default=300, help="digits in a mixture, and in a context")
    parser.add_argument("--seeds", type=int, default=20, help="mixtures for the table")
    parser.add_argument("--pair-seeds", type=int, default=1, help="mixtures for each cell of the maps")
    for name in ("kernel", "solver", "loss"):
        parser.add_argument(f"--{name}", default=getattr(ContextPartitioner(), name))
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Graph is not fully connected")
    with np.load(options.usps) as usps:
        digits = [usps["train_images"][usps["train_labels"] == digit].astype(float) for digit in range(10)]
    print_table(digits, options)
    if options.output:
        options.output.mkdir(parents=True, exist_ok=True)
        draw_ones(digits, options)
        draw_pairs(digits, options)


if __name__ == "__main__":
    main()
