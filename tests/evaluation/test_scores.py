import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tagbox.core.boxes import BoxedImage, Boxes, BoxSet
from tagbox.core.geometry import iou
from tagbox.errors import InputError
from tagbox.evaluation import Figures, evaluate
from tagbox.formats.coco import write_coco


def boxes(*xyxy, label=0):
    return Boxes(xyxy, [label] * len(xyxy), np.linspace(0.9, 0.5, len(xyxy)))


def box_set(*images, classes=("cat",)):
    return BoxSet(classes, tuple(BoxedImage(f"{n}.jpg", (100, 50), found) for n, found in enumerate(images)))


def random_pair(seed):
    """Crowded scenes on a coarse grid, so that equal scores and overlaps of exactly 0.5 are common."""
    rng = np.random.default_rng(seed)

    def some(most):
        low = rng.integers(0, 4, (count := rng.integers(most), 2))
        xyxy = np.hstack([low, low + rng.integers(2, 5, (count, 2))])
        return Boxes(xyxy, rng.integers(2, size=count), rng.integers(1, 9, count) / 8)

    def objects(most):
        found = some(most)
        return Boxes(found.xyxy, found.labels, np.ones(len(found)))

    truth = [BoxedImage(f"{n}.jpg", (12, 9), objects(6), ignored=objects(2)) for n in range(25)]
    predicted = [BoxedImage(f"{n}.jpg", (12, 9), some(300 if n == 3 else 9)) for n in range(25)]
    return BoxSet(("a", "b"), tuple(predicted)), BoxSet(("a", "b"), tuple(truth))


def test_a_case_solved_by_hand():
    truth = box_set(boxes([0, 0, 10, 10], [50, 0, 60, 10]), boxes([0, 0, 10, 10]), boxes())
    predicted = box_set(boxes([0, 0, 10, 8], [0, 0, 10, 10]), boxes([0, 0, 10, 2]), boxes([0, 0, 5, 5]))
    shares = {"corloc": 1 / 2, "precision": 1 / 4, "recall": 1 / 3, "f1": 2 / 7, "ap50": 34 / 101, "overlap": 1.2 / 3}
    assert evaluate(predicted, truth).mean == pytest.approx(Figures(**shares, false=1, edits=(2 + 1 + 1) / 3))


@pytest.mark.parametrize(
    ("found", "edits"),
    [
        ([[0, 0, 10, 6]], 0),
        ([[0, 0, 10, 2]], 1),
        ([], 1),
        ([[0, 0, 10, 10], [50, 0, 60, 10]], 1),
        ([[0, 0, 10, 0.5]], 2),
        ([[x, 20, x + 5, 30] for x in range(0, 50, 10)], 2),
    ],
    ids=["right", "move", "add", "delete", "delete and add", "clear and add"],
)
def test_edits_are_what_a_person_must_do(found, edits):
    assert evaluate(box_set(boxes(*found)), box_set(boxes([0, 0, 10, 10]))).mean.edits == edits


@pytest.mark.parametrize("seed", range(8))
def test_ap_agrees_with_pycocotools(seed, tmp_path):
    predicted, truth = random_pair(seed)
    write_coco(predicted, tmp_path / "predicted.json")
    write_coco(truth, tmp_path / "truth.json")
    coco = COCO(tmp_path / "truth.json")
    oracle = COCOeval(coco, coco.loadRes(json.loads((tmp_path / "predicted.json").read_text())["annotations"]), "bbox")
    oracle.params.iouThrs = np.array([0.5])
    oracle.evaluate()
    oracle.accumulate()
    found = evaluate(tmp_path / "predicted.json", tmp_path / "truth.json")
    assert [one.figures.ap50 for one in found.classes.values()] == pytest.approx(
        oracle.eval["precision"][0, :, :, 0, -1].mean(0)
    )


@pytest.mark.parametrize("seed", range(4))
def test_overlap_agrees_with_taking_the_best_pair_again_and_again(seed):
    predicted, truth = random_pair(seed)
    jitter = np.random.default_rng(seed).uniform  # Without ties, the order of equal pairs cannot matter.
    guesses, objects = (
        [boxes(*(image.boxes.xyxy + jitter(0, 0.1, (len(image.boxes), 4)))) for image in part.images]
        for part in (predicted, truth)
    )
    expected = []
    for found, true in zip(guesses, objects, strict=True):
        table = iou(found.xyxy, true.xyxy)
        while table.any():
            row, column = np.unravel_index(table.argmax(), table.shape)
            expected.append(table[row, column])
            table[row], table[:, column] = 0, 0
    result = evaluate(box_set(*guesses), box_set(*objects))
    assert result.mean.overlap == pytest.approx(sum(expected) / sum(map(len, objects)))
    assert result.mean.false == pytest.approx((sum(map(len, guesses)) - len(expected)) / sum(map(bool, objects)))
    assert np.trapezoid(*result.curve()[::-1]) == pytest.approx(result.mean.overlap, abs=0.002)


def test_an_ignored_object_counts_for_corloc_alone():
    truth = BoxSet(("cat",), (BoxedImage("0.jpg", (100, 50), ignored=boxes([0, 0, 10, 10])),))
    figures = evaluate(box_set(boxes([0, 0, 10, 10])), truth).to_dict()["mean"]
    assert figures == dict.fromkeys(Figures._fields, 0) | {"corloc": 1, "ap50": None}


def test_what_only_one_side_has_is_named():
    box = [0, 0, 10, 10]
    more = box_set(Boxes.join([boxes(box), boxes(box, label=1)]), boxes(box), classes=("Cat", "dog"))
    result = evaluate(more, box_set(boxes(box)))
    assert (result.mean.f1, result.extra_images, result.extra_classes) == (1, ("1.jpg",), ("dog",))
    result = evaluate(box_set(boxes(box)), box_set(boxes(box), boxes(box)))
    assert (result.mean.recall, result.missing_images) == (0.5, ("1.jpg",))


def test_an_output_folder_ranks_its_candidates_for_ap(tmp_path):
    truth = box_set(boxes([0, 0, 10, 10], [50, 0, 60, 10]))
    write_coco(box_set(boxes([0, 0, 10, 10])), tmp_path / "annotations.json")
    write_coco(truth, tmp_path / "candidates.json")
    figures = evaluate(tmp_path, truth).mean
    assert (figures.recall, figures.ap50) == (0.5, 1)


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (box_set(boxes()), "no boxes"),
        (box_set(boxes([0, 0, 1, 1]), classes=("dog",)), "No class"),
        (BoxSet(("cat",), (BoxedImage("x.jpg", (9, 9), boxes([0, 0, 1, 1])),)), "No image"),
    ],
)
def test_sets_with_nothing_in_common_are_refused(truth, message):
    with pytest.raises(InputError, match=message):
        evaluate(box_set(boxes([0, 0, 1, 1])), truth)
