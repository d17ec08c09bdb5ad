import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel

from tagbox import InputError
from tagbox.partition import ContextPartitioner, diffusion, solvers

KERNELS = ["diffusion", "linear", "rbf"]
SOLVERS = ["cccp", "annealing", "sgd"]
LOSSES = ["hinge", "squared_hinge"]


def blobs(parts=2, size=30, seed=0):
    """Points around `parts` axes, their true parts, and context around another axis."""
    truth = np.repeat(np.arange(parts + 1), size)
    points = 8 * np.eye(8)[truth] + np.random.default_rng(seed).normal(size=(len(truth), 8))
    return points[:-size], truth[:-size], points[-size:]


def fit(points, context, parts=2, **options):
    return ContextPartitioner(parts, random_state=0, **options).fit(points, context=context)


def balanced_error(labels, truth):
    error = np.mean([np.mean(labels[truth == part] != part) for part in (0, 1)])
    return min(error, 1 - error)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("kernel", "parts", "count"), [("linear", 2, 7), ("rbf", 2, 7), ("rbf", 3, 5)])
def test_the_theorem_the_minimum_of_j_is_the_best_of_all_splits(kernel, parts, count, loss):
    rng = np.random.default_rng(3)
    points, context = rng.normal(size=(count, 4)), rng.normal(0.3, 0.5, size=(4, 4))
    model = fit(points, context, parts, kernel=kernel, loss=loss, C=1.0, solver="cccp", n_init=90)
    splits = [(0, *rest) for rest in itertools.product(range(parts), repeat=count - 1)]
    scores = [model.separation_score(points, split, context=context) for split in splits]
    assert model.objective_ == pytest.approx(-max(scores), rel=1e-3)
    assert adjusted_rand_score(model.labels_, splits[np.argmax(scores)]) == 1


def test_an_l_is_cut_at_its_corner_where_clustering_cuts_an_arm():
    errors = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        points = np.vstack([rng.uniform((0, 0), (10, 1), (200, 2)), rng.uniform((0, 0), (1, 5), (100, 2))])
        truth, context = np.repeat([0, 1], (200, 100)), rng.uniform((1.5, 1.5), (7, 4.5), (150, 2))
        splits = [
            fit(points, context, kernel="rbf").labels_,
            fit(points, context).labels_,
            KMeans(2, n_init=5, random_state=0).fit_predict(points),
            SpectralClustering(2, random_state=0).fit_predict(points),
        ]
        errors.append([balanced_error(labels, truth) for labels in splits])
    rbf, default, k_means, spectral = np.mean(errors, axis=0)
    assert rbf < 0.1  # An eighth of the points lie in both arms.
    assert max(rbf, default) < min(k_means, spectral) - 0.04


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("axis", [0, 1])
def test_the_context_decides_between_equally_good_splits(kernel, axis):
    rng = np.random.default_rng(0)
    corners = np.repeat(list(itertools.product((-1.0, 1.0), repeat=2)), 25, axis=0)
    context = rng.normal(0, 0.2, (60, 2))
    context[:, 1 - axis] += np.tile([-2, 2], 30)
    labels = fit(corners + rng.normal(0, 0.2, corners.shape), context, kernel=kernel).labels_
    assert adjusted_rand_score(labels, corners[:, axis]) == 1


@pytest.mark.parametrize(("kernel", "solver", "loss"), list(itertools.product(KERNELS, SOLVERS, LOSSES)))
def test_every_setting_recovers_three_groups_and_predicts_new_points(kernel, solver, loss):
    points, truth, context = blobs(3)
    model = fit(points, context, 3, kernel=kernel, solver=solver, loss=loss, n_init=5)
    assert adjusted_rand_score(model.labels_, truth) == 1
    assert np.array_equal(model.predict(points), model.labels_)
    assert np.array_equal(model.predict(blobs(3, seed=1)[0]), model.labels_)
    assert model.separations_.sum() == pytest.approx(-model.objective_)
    best = -model.separation_score(points, truth, context=context)
    assert model.objective_ == pytest.approx(best, rel=0.25 if solver == "sgd" else 2e-3)


def test_a_rare_digit_is_found_in_raw_pixels():
    images, digits = load_digits(return_X_y=True)
    points = np.vstack([images[digits == 2][:17], images[digits == 0]])
    truth = np.repeat([0, 1], (17, len(points) - 17))
    model = fit(points, images[digits == 7])
    assert balanced_error(model.labels_, truth) < 0.05
    assert np.bincount(model.labels_).argmax() == 0


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_precomputed_kernel_gives_the_same_functions(kernel):
    points, _, context = blobs()
    new, both = blobs(seed=1)[0], np.vstack([points, context])
    function = (lambda a: a @ both.T) if kernel == "linear" else (lambda a: rbf_kernel(a, both, gamma=0.02))
    direct = fit(points, context, kernel=kernel, gamma=0.02)
    given = fit(function(points), function(context), kernel="precomputed")
    assert given.objective_ == pytest.approx(direct.objective_, rel=1e-3)
    ours, theirs = given.decision_function(function(new)), direct.decision_function(new)
    np.testing.assert_allclose(np.sort(ours), np.sort(theirs), atol=0.03)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (255, 1e10)])
def test_the_unit_and_origin_change_nothing(kernel, scale, offset):
    points, _, context = blobs()
    plain, moved = (fit(points * a + b, context * a + b, kernel=kernel) for a, b in ((1, 0), (scale, offset)))
    assert adjusted_rand_score(plain.labels_, moved.labels_) == 1
    assert moved.objective_ / moved.C_ == pytest.approx(plain.objective_ / plain.C_, rel=0.01)


@pytest.mark.parametrize("kernel", KERNELS)
def test_copies_and_near_copies_are_no_part_of_their_own(kernel):
    points, truth, context = blobs()
    copies = np.vstack([np.tile(points[0], (15, 1)), points[40:43] + 1e-3])
    labels = fit(np.vstack([points, copies]), context, kernel=kernel).labels_
    assert adjusted_rand_score(labels[:60], truth) == 1


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_split_found_on_a_sample_is_refined_on_all_points(monkeypatch, solver):
    monkeypatch.setattr(solvers, "SEARCH_ROWS", 50)
    monkeypatch.setattr(diffusion, "LANDMARKS", (60, 30))
    points, truth, context = blobs(size=200)
    model = fit(points, context, solver=solver, n_init=2)
    assert adjusted_rand_score(model.labels_, truth) == 1
    assert model.objective_ == pytest.approx(-model.separation_score(points, truth, context=context), rel=0.1)


def test_more_restarts_never_raise_the_objective():
    rng = np.random.default_rng(0)
    points, context = rng.normal(size=(80, 10)), rng.normal(0.5, 1, size=(50, 10))
    values = [fit(points, context, 3, kernel="rbf", n_init=restarts).objective_ for restarts in (1, 3, 12)]
    assert values == sorted(values, reverse=True)
    assert values[-1] < values[0]


def test_scikit_learn_conventions():
    points, _, context = blobs()
    points.flags.writeable = context.flags.writeable = False
    model = ContextPartitioner(n_parts=2, random_state=4)
    with pytest.raises(NotFittedError):
        model.predict(points)
    labels = model.fit_predict(points.tolist(), context=context)
    again = clone(model).fit(points, context=context)
    assert np.array_equal(labels, again.labels_)
    assert (again.objective_, again.n_features_in_) == (model.objective_, 8)
    with pytest.raises(InputError, match="has 3 values a point"):
        model.predict(points[:, :3])


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_smallest_sets(kernel):
    assert sorted(fit([[0, 1], [1, 0]], [[2, 2]], kernel=kernel).labels_) == [0, 1]
    assert fit([[0, 1], [1, 0]], [[2, 2]], 1, kernel=kernel).labels_.tolist() == [0, 0]


@pytest.mark.parametrize("kernel", KERNELS)
def test_an_empty_part_is_never_returned(kernel):
    with pytest.raises(InputError, match="left a part empty"):
        fit(np.tile(np.eye(2), (10, 1)), [[2, 2]], 3, kernel=kernel)


POINTS = np.random.default_rng(0).normal(size=(6, 3))


@pytest.mark.parametrize(
    ("points", "context", "options", "message"),
    [
        (POINTS, None, {}, "context is missing"),
        (POINTS, [], {}, "context is empty"),
        (POINTS, np.zeros((0, 3)), {}, "context is empty"),
        (POINTS, POINTS[:, :2], {}, "context has 2 values a point, but the data to split has 3"),
        (POINTS, [[0, 0, 0], [0, np.nan, 0]], {}, "context holds NaN or infinity, first in row 1"),
        (POINTS * np.inf, POINTS, {}, "X holds NaN"),
        (np.zeros((6, 2, 2)), POINTS, {}, "reshape"),
        ([["a", "b"]], POINTS, {}, "table of numbers"),
        (np.ones((6, 3)), np.ones((2, 3)), {}, "are the same"),
        (POINTS, POINTS, {"n_parts": 7}, "6 points cannot make 7 parts"),
        (POINTS, POINTS, {"n_parts": 2.5}, "n_parts must be a whole number"),
        (POINTS, POINTS, {"C": 0}, "C must be"),
        (POINTS, POINTS, {"solver": "newton"}, "solver must be one of"),
        (np.arange(200_000.0)[:, None], [[0]], {"kernel": "rbf"}, "320.0 GB of memory"),
        (POINTS, POINTS, {"kernel": "precomputed"}, "a column for each of the 12 rows"),
        (*np.split(cdist(POINTS, POINTS), [4]), {"kernel": "precomputed"}, "positive semi-definite"),
        (*np.split(np.tri(6), [4]), {"kernel": "precomputed"}, "symmetric"),
    ],
)
def test_bad_input_is_explained(points, context, options, message):
    with pytest.raises(InputError, match=message):
        ContextPartitioner(**options).fit(points, context=context)


@pytest.mark.parametrize("labels", [[0, 1], list("abcabc")])
def test_a_split_to_score_must_fit(labels):
    with pytest.raises(InputError, match="labels needs"):
        ContextPartitioner().separation_score(POINTS, labels, context=POINTS + 1)
