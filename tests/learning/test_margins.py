"""How much wider or narrower the user draws."""

import numpy as np

from tagbox.learning.margins import fit_margins, with_margins

OURS, THEIRS = np.array([[0.4, 0.2, 0.6, 0.8]]), np.array([[0.35, 0.3, 0.65, 0.7]])
MISSED = OURS, np.array([[0.0, 0.0, 0.1, 0.1]])


def test_margins_are_recovered_for_each_axis_and_missed_objects_do_not_count():
    margins = fit_margins([(OURS, THEIRS)] * 50 + [MISSED] * 60)
    np.testing.assert_allclose(with_margins(OURS, margins), THEIRS, atol=0.005)


def test_two_images_count_two_thirds_and_fewer_change_nothing():
    np.testing.assert_allclose(fit_margins([(OURS, THEIRS)] * 2), np.array([0.25, -1 / 6]) * 2 / 3)
    for pairs in ([], [(OURS, THEIRS)], [MISSED] * 2):
        assert fit_margins(pairs).tolist() == [0, 0]
