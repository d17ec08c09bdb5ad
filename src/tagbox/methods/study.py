"""The steps that `fast` and `accurate` share: patch evidence, and the latent learner over bags."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from tagbox import progress
from tagbox.data.arrays import Floats, Ints, Mask
from tagbox.data.findings import Exhibit
from tagbox.data.grids import coverage
from tagbox.data.lookalikes import lookalike_groups
from tagbox.evidence.contrast import bag_contrast, contrast
from tagbox.features.patches import image_embedding, patch_grid
from tagbox.features.prototypes import Summary, summarise
from tagbox.features.store import Described
from tagbox.features.vectors import unit, unpack
from tagbox.features.workers import parallel_map
from tagbox.learning.bags import bag_score, fit_bags
from tagbox.learning.folds import FOLDS, Folds
from tagbox.learning.logistic import apply
from tagbox.learning.patch_classifier import Labelled, fit_patch_classifier
from tagbox.learning.trust import trust
from tagbox.methods.lens import Lens
from tagbox.methods.recipe import Finding, Task

T = TypeVar("T")
Bag = Callable[[int], tuple[Floats, Floats]]
"""The features and log priors of an image's candidates."""

ROUNDS = 5
MATCHED = 32
"""Tagged images that are matched against each other, and similar negatives that each is matched against."""
MOST_NEGATIVE_BAGS = 200
HINTING, HINT_WEIGHT = 24, 4.0
BAG_COST = 1000.0
CLEANINGS, CLEAN = 2, 0.15
"""How often a class is learned again while more than this share of its tags looks wrong."""
EXAMPLES = 8


class Presence(NamedTuple):
    """A class's latent model: a column of weights for each fold, and what it makes of every image and its tag."""

    weights: Floats
    objectives: list[float]
    held_out: Floats
    trust: Floats

    @property
    def trusted(self) -> Mask:
        """The images whose tag is more likely right than wrong."""
        return self.trust > 0.5


class Study:
    """A task whose images are few enough to hold a summary of each in memory."""

    def __init__(self, task: Task, lens: Lens) -> None:
        self.task, self.lens = task, lens
        read = list(self.each_image(partial(_summarise, lens), "Reading features"))
        self.summaries = [summary for summary, _ in read]
        self.wholes = np.array([whole for _, whole in read])
        layouts = np.array([summary.layout for summary in self.summaries])
        self.groups = lookalike_groups(unit(layouts - layouts.mean(0)))
        self.folds = [Folds.deal(self.groups, tagged) for tagged in task.tags.T]
        self.rounds = ROUNDS if task.rounds is None else task.rounds

    def each_image(self, function: Callable[[Described], T], description: str) -> Iterator[T]:
        """Map over the images, on the store's workers."""
        return progress.track(self.lens.store.spread(function, self.task.images), description, len(self.task.images))

    def each_class(self, function: Callable[[int], T], description: str) -> list[T]:
        """Map over the labels, on all cores."""
        count = len(self.task.classes)
        return list(progress.track(parallel_map(function, range(count)), description, count))

    def tagged(self, label: int) -> list[int]:
        """A class's images."""
        return [int(index) for index in np.flatnonzero(self.task.tags[:, label])]

    def drawn(self, label: int) -> dict[int, Floats]:
        """The user's boxes of a class, in shares of the sides, by image."""
        return {
            index: boxes.xyxy[boxes.labels == label] / np.tile(self.task.images[index].size_wh, 2)
            for index, boxes in self.task.known.items()
            if label in boxes.labels
        }

    def prototypes(self, index: int) -> Floats:
        """An image's prototypes as unit rows."""
        return unpack(self.summaries[index].prototypes)

    def negatives(self, label: int, count: int, trusted: Mask) -> Ints:
        """The untagged images that look most like the tagged ones, each of which nominates its nearest in turn."""
        tagged, untagged = self.task.tags[:, label] & trusted, np.flatnonzero(~self.task.tags[:, label] & trusted)
        ranks = np.argsort(np.argsort(-self.wholes[untagged] @ self.wholes[tagged].T, axis=0), axis=0)
        return np.asarray(untagged[np.argsort(ranks.min(1), kind="stable")[:count]])

    def evidence(self, label: int, trusted: Mask) -> Floats:
        """The weights of a class's patch classifier."""
        tagged = self._varied([index for index in self.tagged(label) if trusted[index]])[:MATCHED]
        others = self.negatives(label, 4 * MATCHED, trusted)
        rows = {index: self.prototypes(index) for index in (*tagged, *others.tolist())}
        contrasts = []
        for index in tagged:
            vouching = [rows[other] for other in tagged if self.groups[other] != self.groups[index]]
            nearest = others[np.argsort(-self.wholes[others] @ self.wholes[index], kind="stable")[:MATCHED]]
            backdrop = self.summaries[index].backdrop
            contrasts.append(contrast(rows[index], backdrop, vouching, [rows[other] for other in nearest]))
        drawn = [self._labelled(index, xyxy) for index, xyxy in list(self.drawn(label).items())[:MATCHED]]
        untagged = [rows[index] for index in others[:MATCHED]]
        return fit_patch_classifier([rows[index] for index in tagged], contrasts, untagged, drawn)

    def presence(self, label: int, bag: Bag) -> Presence:
        """Learn to tell a class's images from the rest. If some tags then look wrong, learn again without them."""
        tagged = self.task.tags[:, label]
        if tagged.all():
            blank = np.zeros((bag(0)[0].shape[1] + 1, FOLDS), np.float32)
            return Presence(blank, [], np.full(len(tagged), np.nan), np.ones(len(tagged)))
        presence = self._presence(label, bag, np.ones(len(tagged)))
        for _ in range(CLEANINGS):
            if (1 - presence.trust).sum() > CLEAN * tagged.sum():
                presence = self._presence(label, bag, presence.trust)
        return presence

    def _presence(self, label: int, bag: Bag, weights: Floats) -> Presence:
        tagged, folds = self.task.tags[:, label], self.folds[label]
        used = np.r_[self.tagged(label), self.negatives(label, MOST_NEGATIVE_BAGS, weights > 0.5)]
        sides = tagged[used]
        costs = (BAG_COST * weights[used] / np.where(sides, sides.sum(), (~sides).sum()))[:, None] * folds.sees[used]
        features, priors = zip(*map(bag, used.tolist()), strict=True)
        hints = self._hints(used, features, sides, folds)
        # With no rounds the boxes owe nothing to this model, but the class must still be checked.
        solution = fit_bags(features, priors, sides, costs.astype(np.float32), self.rounds or ROUNDS, hints)
        held_out = np.full(len(tagged), np.nan)
        for index in np.flatnonzero(folds.held_out).tolist():
            rows, prior = bag(index)
            held_out[index] = bag_score(apply(folds.model(solution.model, index), rows), prior)
        trusted = trust(held_out, tagged)
        trusted[list(self.drawn(label))] = 1
        return Presence(solution.model, solution.objectives if self.rounds else [], held_out, trusted)

    def _hints(self, used: Ints, features: Sequence[Floats], tagged: Mask, folds: Folds) -> Floats:
        """Where each fold's learner looks first: at candidates that its other tagged images share and the rest lack."""
        sample = np.r_[np.flatnonzero(tagged)[:HINTING], np.flatnonzero(~tagged)[:HINTING]]
        others, sees, groups = [features[row] for row in sample], folds.sees[used[sample]], self.groups[used]
        hints = [
            bag_contrast(rows, others, tagged[sample], sees & (groups[sample] != group)[:, None])
            if is_tagged
            else np.zeros((len(rows), FOLDS))
            for rows, group, is_tagged in zip(features, groups, tagged, strict=True)
        ]
        return np.asarray(HINT_WEIGHT * np.vstack(hints), np.float32)

    def _varied(self, images: Sequence[int]) -> list[int]:
        """The images in a seeded order, with near duplicates of earlier ones last."""
        order = np.random.default_rng(self.task.seed).permutation(images)
        repeats = np.tril(self.groups[order][:, None] == self.groups[order], -1).sum(1)
        return [int(index) for index in order[np.argsort(repeats, kind="stable")]]

    def _labelled(self, index: int, xyxy: Floats) -> Labelled:
        """Not all that is inside a box is the object, so only its middle counts as such."""
        grid = patch_grid(self.lens.patches(self.task.images[index]))
        middles = coverage(0.85 * xyxy + 0.15 * xyxy[:, [2, 3, 0, 1]], (len(grid), grid.shape[1]))
        outside = coverage(xyxy, (len(grid), grid.shape[1])).max(0) == 0
        return grid.reshape(-1, grid.shape[2]), (middles > 0.5 * middles.max(1, keepdims=True)).any(0), outside


def _summarise(lens: Lens, image: Described) -> tuple[Summary, Floats]:
    arrays = lens.patches(image)
    return summarise(patch_grid(arrays)), image_embedding(arrays)


def exhibits(findings: dict[int, Finding]) -> list[Exhibit]:
    """The boxes that the method is most and least sure of."""
    ranked = sorted(findings, key=lambda index: -findings[index].scores[0])
    crops = [(index, tuple(findings[index].xyxy[0].tolist())) for index in ranked]
    rows = {"Most typical boxes": crops[:EXAMPLES], "Least typical boxes": crops[EXAMPLES:][-EXAMPLES:]}
    return [Exhibit(title, crops=tuple(row)) for title, row in rows.items() if row]
