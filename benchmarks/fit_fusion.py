"""Fit the weights of the one ranking and of the scores, and check them leave-one-set-out.

    python benchmarks/fit_fusion.py SETS --method accurate

Each set runs with tags alone, and with 5 boxed images a class. What its sources found is kept, so that other weights
are tried without another run. For the ranking every set weighs the same, and for the scores every class.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import block_diag, coo_array
from scipy.special import logit
from scipy.stats import spearmanr
from sets import parser, print_header, print_row, read_sets

from tagbox import Annotator
from tagbox.core.geometry import MIN_IOU, containment, iou
from tagbox.evaluation.matching import coco_hits
from tagbox.formats.alignment import align
from tagbox.learning.logistic import fit_shift
from tagbox.pipeline.calibration import BOX_TERMS, ClassTrial, class_trial, fit_fusions
from tagbox.pipeline.class_models import run_trials
from tagbox.pipeline.fusion import Pool, fuse, pool, scores
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.terms import FusionTerms, ScoreTerms
from tagbox.runner.runner import open_runner

DEFAULTS = Settings()
BOXED_IMAGES = 5
NO_TERMS = FusionTerms(*[0.0] * len(DEFAULTS.fusion.fast.taught.array()))
MAIN_ALONE = replace(NO_TERMS, bias=-4.0, is_main=4.0, odds=1.0)
"""The weights that keep just the main source's boxes. Those for tags alone are drawn towards them."""
SHARPNESS = 3
"""Of the softmax that stands in for keeping a box. At 1, a fit would mostly just scale its weights up."""
UNTAUGHT_PENALTY, TAUGHT_PENALTY, SCORE_PENALTY = 0.002, 0.001, 0.003


class Scored(NamedTuple):
    """A class in an image that the user did not box. Boxes are in shares of its sides."""

    pool: Pool
    objects: np.ndarray
    ignored: np.ndarray
    trust: float


class ClassRun(NamedTuple):
    """One class of a run. `objects` counts those of doubted tags too, whose images get no box."""

    trial: ClassTrial
    images: list[Scored]
    objects: int


def run(bench, method, boxed, seed=0):
    """The classes of a run with `boxed` images a class, but for those that take the other method's weights."""
    given = bench.drawn(boxed, seed)
    fit = Annotator(method).fit(bench.dataset, bench.only(given).truth if boxed else None).fit_
    images, state = fit.job.images.distinct, fit.state[False]
    truth = align(bench.truth, {file.source.name: file.size_wh for file in images}, bench.dataset.classes).boxes
    true = {image.name: image for image in truth.images}
    with open_runner(method, "cpu", None) as runner:
        reader = runner.method.reader(runner.store, DEFAULTS)
        trials = {
            k: class_trial(state, k, own, DEFAULTS)
            for k, own in run_trials(replace(state, outcomes={}), reader, 0).items()
        }
        scored = {label: [] for label in trials}
        for place, index in enumerate(state.data.indices):
            image, tags = true[images[index].source.name], [own.supervision for own in state.classes.values()]
            if any(own.tagged[place] for own in tags) and not any(own.corrected[place] for own in tags):
                for label, sources in state.sources(reader, place).items():
                    boxes = pool(sources, state.detector.classes[label], trials[label].shapes, DEFAULTS)
                    shares = (
                        b.xyxy[b.labels == label] / np.tile(image.size_wh, 2) for b in (image.boxes, image.ignored)
                    )
                    scored[label].append(Scored(boxes, *shares, state.classes[label].presence.trust[place]))
    least = DEFAULTS.presence.least_trust
    return [
        ClassRun(trials[k], [image for image in own if image.trust > least], sum(len(image.objects) for image in own))
        for k, own in scored.items()
        if own and not fit.findings.classes[k].unresolved and (k in state.rankers) == (method == "accurate")
    ]


def kept_boxes(classes, weights):
    """For each class, a row for each kept box: its `ScoreTerms`, its score, and whether it is right."""
    for own, fusion in zip(classes, fit_fusions([own.trial for own in classes], weights, DEFAULTS), strict=True):
        rows = []
        for image in own.images:
            fused = fuse(image.pool, fusion.weights, DEFAULTS)
            right, counted = coco_hits(fused.xyxy[fused.kept], image.objects, image.ignored)
            terms = np.hstack([fused.terms, np.tile(own.trial.terms.array()[BOX_TERMS:], (len(fused.terms), 1))])
            table = np.column_stack([terms, scores(fused, fusion) * image.trust])
            rows.append(np.column_stack([table[fused.kept], right])[counted])
        yield np.vstack(rows)


def f1(classes, tables):
    return 100 * np.mean([2 * t[:, -1].sum() / (len(t) + own.objects) for own, t in zip(classes, tables, strict=True)])


def pooled_boxes(classes):
    """For each class: the terms of all boxes of its pools, which are right, and which suppress each other."""
    own = DEFAULTS.selection
    for each in classes:
        boxes = [image.pool.xyxy for image in each.images]
        right = [iou(i.pool.xyxy, i.objects).max(1, initial=0) >= MIN_IOU for i in each.images]
        rivals = [(iou(b, b) > own.max_iou) | (containment(b, b) >= own.max_inside) for b in boxes]
        conflicts = block_diag(list(map(coo_array, rivals)), "csr", np.float32)
        conflicts.eliminate_zeros()
        yield np.vstack([image.pool.terms for image in each.images]), np.concatenate(right), conflicts, each.objects


def soft_f1(weights, terms, right, conflicts, objects):
    """The F1 and its gradient, if each box is kept by its softmax against its rivals and against no box."""
    masses = np.exp((SHARPNESS * (terms @ weights - logit(DEFAULTS.fusion.keep))).clip(-30, 30))
    totals = 1 + conflicts @ masses
    kept = masses / totals
    value = 2 * kept @ right / (kept.sum() + objects)
    slopes = kept * (2 * right - value) / (kept.sum() + objects)
    return np.r_[value, SHARPNESS * (slopes - masses * (conflicts @ (slopes / totals))) @ terms]


def fit_untaught(sets):
    """With tags alone nothing is fitted later, so these weights raise the F1 itself. `sets` are `pooled_boxes`."""

    def loss(shift):
        mean = np.mean([np.mean([soft_f1(MAIN_ALONE.array() + shift, *own) for own in s], 0) for s in sets], 0)
        return UNTAUGHT_PENALTY * shift @ shift / 2 - mean[0], UNTAUGHT_PENALTY * shift - mean[1:]

    best = minimize(loss, NO_TERMS.array(), jac=True, method="L-BFGS-B", options={"maxiter": 40})
    return FusionTerms(*(MAIN_ALONE.array() + best.x).round(2).tolist())


def fit_chances(sets, penalty):
    """A logistic regression, from each set's list of each class's terms (rows) and which are right."""
    classes = [(terms, right, 1 / len(sets) / len(own)) for own in sets for terms, right, *_ in own]
    terms, right = (np.concatenate([each[part] for each in classes]) for part in (0, 1))
    costs = np.concatenate([np.full(len(right), share / len(right)) for _, right, share in classes])
    penalties = penalty * np.r_[1e-3, np.maximum(terms.var(0)[1:], 0.1)]
    return fit_shift(np.zeros(len(terms)), terms, right * 1.0, costs, penalties).round(2).tolist()


def fit_ranking(plain, boxed):
    """The weights of the ranking, from the `pooled_boxes` of some sets' two runs."""
    taught = FusionTerms(*fit_chances(boxed, TAUGHT_PENALTY))
    return replace(DEFAULTS.fusion.fast, untaught=fit_untaught(plain), taught=taught)


def fit_scores(runs):
    """From the `kept_boxes` of some runs. Every term speaks for a box, so one with a negative weight is left out."""
    tables, used = [table for own in runs for table in own], 1
    while True:
        weights = np.array(fit_chances([[(t[:, :-2] * used, t[:, -1]) for t in tables]], SCORE_PENALTY))
        if weights[1:].min() >= 0:
            return ScoreTerms(*weights.tolist())
        used = used * np.r_[1, weights[1:] >= 0]


def with_scores(weights, pairs):
    """From the `kept_boxes` of some sets' two runs."""
    untaught, taught = map(fit_scores, zip(*pairs, strict=True))
    return replace(weights, untaught_score=untaught, taught_score=taught)


def report(runs, default):
    """`runs` are each set's two runs, by name."""
    pooled = {name: [list(pooled_boxes(classes)) for classes in pair] for name, pair in runs.items()}
    fitted = fit_ranking(*zip(*pooled.values(), strict=True))
    kept = {name: [list(kept_boxes(classes, fitted)) for classes in pair] for name, pair in runs.items()}
    print(with_scores(fitted, kept.values()), "\n")
    columns = ("default", "left out", "left out, right of those at 0.9")
    print_header("Set", *(f"{boxed} boxed, {column}" for boxed in (0, BOXED_IMAGES) for column in columns))
    estimates, rows = ([], []), []
    for name, pair in runs.items():
        weights = fit_ranking(*zip(*(own for other, own in pooled.items() if other != name), strict=True))
        weights = with_scores(weights, [own for other, own in kept.items() if other != name])
        rows.append([])
        for classes, means in zip(pair, estimates, strict=True):
            tables = list(kept_boxes(classes, weights))
            sure = np.concatenate([table[table[:, -2] >= 0.9, -1] for table in tables])
            rows[-1] += [f1(classes, kept_boxes(classes, default)), f1(classes, tables)]
            rows[-1].append(100 * sure.mean() if len(sure) else np.nan)
            means += [table[:, -2:].mean(0) for table in tables]
        print_row(name, rows[-1])
    print_row("Mean", np.nanmean(rows, axis=0))
    print("\nSpearman correlation of the estimates, left out:", *(f"{spearmanr(own)[0]:.2f}" for own in estimates))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="accurate", choices=("accurate", "fast"))
    options = arguments.parse_args()
    sets = read_sets(options.sets)
    if len(sets) < 2:
        arguments.error("leaving one set out needs at least two")
    runs = {bench.name: list(map(partial(run, bench, options.method), (0, BOXED_IMAGES))) for bench in sets}
    report({name: pair for name, pair in runs.items() if all(pair)}, getattr(DEFAULTS.fusion, options.method))


if __name__ == "__main__":
    main()
