"""Fit the main source's settings that are marked "fitted", and check them leave-one-set-out.

    python benchmarks/fit_constants.py SETS --method accurate

Each is a logistic regression of whether a box is right, on the boxes of a run with the present defaults. Every set
weighs the same. The tables give each set's figures under the defaults, and under constants fitted to the other sets.
"""

from collections import defaultdict
from dataclasses import asdict

import numpy as np
from scipy.special import expit
from sets import changed, parser, print_header, print_row, read_sets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from tagbox import Annotator
from tagbox.evaluation.matching import coco_hits
from tagbox.formats.alignment import align
from tagbox.pipeline import regions, selection, sources
from tagbox.pipeline.settings import Settings

DEFAULTS = Settings()
FITTED = {
    "selection.odds": DEFAULTS.selection.odds,
    "selection.certainty": DEFAULTS.selection.certainty,
    "regions.certainty": DEFAULTS.regions.certainty,
}


def terms_of_boxes(detector, trust, image):
    """For each tag of an image and each fitted setting: its boxes, their terms, and those that the setting judges."""
    rankings = sources.rankings(detector.classes, DEFAULTS, image.candidates, image.grid(), trust)
    for label, model in detector.classes.items():
        if model.ranker:
            found, ranking, typical = image.candidates, rankings[label], model.ranker.typical
            xyxy = selection.averaged(found.xyxy, ranking, DEFAULTS.selection)
            chances = selection.object_chances(found, ranking, typical, DEFAULTS.selection)
            yield (
                label,
                "selection.odds",
                xyxy,
                selection.object_terms(found, ranking, typical),
                np.arange(len(xyxy)) > 0,
            )
            yield (
                label,
                "selection.certainty",
                xyxy,
                selection.box_terms(ranking, chances),
                chances >= DEFAULTS.selection.keep,
            )
        else:
            (logits,) = regions.smoothed_logits([model.evidence], image.grid(), DEFAULTS.regions)
            xyxy, _, kept = regions.region_boxes(logits, DEFAULTS.regions.level, DEFAULTS)
            yield label, "regions.certainty", xyxy, regions.region_terms(xyxy, logits, DEFAULTS), kept


def examples(bench, fit):
    """For each fitted setting, a row a box: its terms, and last whether it is right."""
    images, state, rows = fit.job.images.distinct, fit.state[False], defaultdict(list)
    truth = align(bench.truth, {file.source.name: file.size_wh for file in images}, bench.dataset.classes).boxes
    true = {image.name: image for image in truth.images}
    for place, index in enumerate(state.data.indices):
        image = true[images[index].source.name]
        for label, name, xyxy, terms, judged in terms_of_boxes(*state.held_out(place), state.data.images[place]):
            objects, ignored = (boxes.xyxy[boxes.labels == label] for boxes in (image.boxes, image.ignored))
            hits, counted = coco_hits(xyxy * np.tile(image.size_wh, 2), objects, ignored)
            rows[name].append(np.column_stack([terms.array(), hits])[judged & counted])
    return {name: np.vstack(parts) for name, parts in rows.items()}


def fit_terms(name, tables):
    """The setting that fits some sets' examples best, to two decimals."""
    rows, weights = np.vstack(tables), np.concatenate([np.full(len(table), 1 / len(table)) for table in tables])
    model = LogisticRegression(alpha=1e-6, fit_intercept=False, max_iter=1000)
    model.fit(rows[:, :-1], rows[:, -1], weights / weights.mean())
    return type(FITTED[name])(*model.coef_[0].round(2).tolist())


def loss(table, terms):
    return log_loss(table[:, -1], expit(table[:, :-1] @ terms.array()), labels=[0, 1])


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="accurate", choices=("accurate", "fast"))
    options, tables, before = arguments.parse_args(), defaultdict(dict), []
    sets = read_sets(options.sets)
    if len(sets) < 2:
        arguments.error("leaving one set out needs at least two")
    for bench in sets:
        fit = Annotator(options.method).fit(bench.dataset).fit_
        before.append(100 * bench.score(fit.findings.box_set()).f1)
        for name, table in examples(bench, fit).items():
            tables[name][bench] = table
    for name, by_set in tables.items():
        print(f"{name}\n  default {asdict(FITTED[name])}\n  fitted  {asdict(fit_terms(name, list(by_set.values())))}\n")
    columns = [
        f"{figure}, {kind}"
        for figure in ("F1", *(f"Log loss of {n}" for n in tables))
        for kind in ("default", "left out")
    ]
    print_header("Set", *columns)
    rows = []
    for bench, f1 in zip(sets, before, strict=True):
        fitted = {name: fit_terms(name, [t for b, t in own.items() if b is not bench]) for name, own in tables.items()}
        annotations = Annotator(options.method, settings=changed(DEFAULTS, fitted)).fit(bench.dataset).annotations_
        losses = [loss(tables[name][bench], terms) for name in tables for terms in (FITTED[name], fitted[name])]
        rows.append([f1, 100 * bench.score(annotations.box_set()).f1, *losses])
        print_row(bench.name, rows[-1], 3)
    print_row("Mean", np.mean(rows, axis=0), 3)


if __name__ == "__main__":
    main()
