"""Deep Descriptor Transforming (Wei et al.) on tagbox's DINOv2 patches."""

import cv2
import numpy as np

from tagbox import BoxedImage, Boxes, BoxSet
from tagbox.features.patches import PatchDescriber, patch_grid
from tagbox.features.store import FeatureStore


def ddt_boxes(dataset):
    """In each tagged image, the largest region on the positive side of its class's first principal component."""
    store, describer = FeatureStore(), PatchDescriber()
    images = store.describe(dataset.images, [describer])
    found = {image: [] for image in images}
    for label, tagged in enumerate(dataset.tags.T):
        own = [images[index] for index in np.flatnonzero(tagged)]
        for image, values in zip(own, _maps([patch_grid(store.load(i, describer)) for i in own]), strict=True):
            found[image].append(Boxes([_largest_region(values) * np.tile(image.size_wh, 2)], [label], [1]))
    return BoxSet(dataset.classes, tuple(BoxedImage(i.source.name, i.size_wh, Boxes.join(found[i])) for i in images))


def _maps(grids):
    """A component's sign is arbitrary, so the images' borders are put on its negative side."""
    patches = np.vstack([grid.reshape(-1, grid.shape[2]) for grid in grids])
    mean = patches.mean(0)
    axis = np.linalg.eigh((patches - mean).T @ (patches - mean))[1][:, -1]
    maps = [(grid - mean) @ axis for grid in grids]
    sign = np.sign(sum(values[1:-1, 1:-1].sum() for values in maps))
    return [sign * values for values in maps]


def _largest_region(values):
    stats = cv2.connectedComponentsWithStats((values >= min(0, values.max())).astype(np.uint8))[2][1:]
    x, y, width, height, _ = stats[stats[:, 4].argmax()]
    return np.array([x, y, x + width, y + height]) / np.tile(values.shape[::-1], 2)
