"""The shared loop, on problems that can be solved by hand."""

import numpy as np
import pytest

from tagbox.learning.alternation import alternate

POINTS = np.array([0.0, 1, 2, 10, 11, 12])


def two_means(rounds):
    return alternate(
        np.array([0, 1, 1, 1, 1, 1]),
        solve=lambda parts: np.array([POINTS[parts == part].mean() for part in (0, 1)]),
        infer=lambda means: np.abs(POINTS[:, None] - means).argmin(1),
        objective=lambda means, parts: ((POINTS - means[parts]) ** 2).sum(),
        rounds=rounds,
    )


def scripted(values, **options):
    """The model of round n is n, and its objective is `values[n]`."""
    return alternate(
        0, solve=int, infer=lambda model: model + 1, objective=lambda model, _: values[model], rounds=9, **options
    )


def test_it_descends_to_a_fixed_point_and_stops():
    solution = two_means(rounds=50)
    assert (solution.model.tolist(), solution.latent.tolist()) == ([1, 11], [0, 0, 0, 1, 1, 1])
    assert solution.objectives == pytest.approx([50.32, 4, 4])


def test_one_round_still_gives_the_latent_values_of_its_model():
    solution = two_means(rounds=1)
    assert (solution.model.tolist(), solution.latent.tolist()) == ([0, 7.2], [0, 0, 0, 1, 1, 1])


def test_a_round_that_raises_the_objective_is_dropped():
    solution = scripted([5, 3, 4, 0])
    assert (solution.model, solution.latent, solution.objectives) == (1, 2, [5, 3])


def test_a_small_relative_gain_is_kept_and_ends_the_loop():
    assert scripted([-50, -100, -101, -500], tolerance=0.02).objectives == [-50, -100, -101]
