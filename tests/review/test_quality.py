"""The share of right boxes, its interval, and the advice to stop."""

from pathlib import Path

import numpy as np
import pytest
from blobs import write_photos

from tagbox import Boxes, Review
from tagbox.review.quality import Outcome, estimate


@pytest.mark.parametrize(("draws", "left", "most"), [(5, 60, 1), (15, 10, 1), (15, 60, 8)])
def test_the_interval_holds_the_true_share(draws, left, most):
    rng, held, widths = np.random.default_rng(0), [], []
    for chance in rng.uniform(0.2, 0.95, 200):
        counts = rng.integers(1, most + 1, draws + left)
        right = rng.binomial(counts, rng.beta(2 * chance, 2 * (1 - chance), len(counts)))
        outcomes = [Outcome(n, k, 0.7 * n, n) for n, k in zip(counts[:draws], right, strict=False)]
        _, low, high, _ = estimate(outcomes, [np.full(n, 0.7) for n in counts[draws:]])
        held.append(low <= right[draws:].sum() / counts[draws:].sum() <= high)
        widths.append(high - low)
    assert np.mean(held) > 0.85
    assert np.mean(widths) < 0.6


def test_the_interval_widens_once_the_surest_boxes_are_gone():
    outcomes = [Outcome(1, 1, 0.9, 1)] * 30
    alike, weaker = (estimate(outcomes, [np.array([score])] * 200) for score in (0.9, 0.5))
    assert weaker.low < 0.6 < 0.8 < alike.low
    assert weaker.share == alike.share == 1


def test_a_class_is_good_enough_only_if_its_objects_are_found_too(tagbox):
    write_photos(Path("photos"), count=75, classes=("red",))
    tagbox("annotate photos -o out")
    review, names = Review("out"), []
    assert review.progress()[0].share is None
    for _ in range(48):
        names.append(review.next())
        review.submit(names[-1], review.boxes(names[-1]))
    (row,) = review.progress()
    assert (row.reviewed, row.total, row.draws, row.share, row.found, row.good_enough) == (48, 75, 16, 1, 1, True)
    for name in names[2::3]:
        review.submit(name, Boxes.join([review.boxes(name), Boxes([[0, 77, 2, 79]], [0], [1])]))
    (row,) = review.progress()
    assert (row.share, row.found, row.good_enough) == (1, pytest.approx(0.5, abs=0.05), False)
