"""`Review`, as a program uses it."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from app_fixtures import contents
from blobs import Blobs, picture, write_photos
from PIL import Image
from reviewing import image_in, summary

from tagbox import Annotator, Boxes, InputError, Review
from tagbox.output.applying import corrected_findings
from tagbox.output.record import read_record
from tagbox.review import batches, learner
from tagbox.runner.completeness import incomplete_images
from tagbox.runner.findings import Doubt


def true_boxes(review, truth, name):
    xyxy = truth[name]
    return Boxes(xyxy, [review.classes.index(name.partition("/")[0]) for _ in xyxy], np.ones(len(xyxy)))


def saved(folder, name):
    return image_in(folder, name).boxes


def test_the_queue_brings_each_tagged_or_doubted_image_once(tagbox, truth):
    Image.fromarray(picture(51, "green")[0]).save("photos/background/green.png")
    shutil.copy("photos/red/1.png", "photos/red/copy.png")
    tagbox("annotate photos -o out")
    review, seen = Review("out"), []
    while name := review.next():
        seen.append(name)
        review.submit(name, review.boxes(name))
        review.learn()
    assert sorted(seen) == ["background/green.png", *sorted(name for name in truth if truth[name])]
    assert [(row.reviewed, row.total) for row in review.progress()] == [(6, 6), (6, 6)]
    assert sum(row.draws for row in review.progress()) in (3, 4)
    assert review.boxes("red/copy.png").scores.tolist() == [1]


def test_the_queue_starts_with_a_doubtful_tag_and_turns_to_the_other_class(tagbox, truth):
    Image.fromarray(picture(50)[0]).save("photos/red/empty.png")
    tagbox("annotate photos -o out")
    review = Review("out")
    assert review.next() == "red/empty.png"
    review.submit("red/empty.png", Boxes())
    assert review.next().startswith("green/")
    review.save()
    assert summary("out")["removed_tags"] == [{"image": "red/empty.png", "class": "red"}]


def test_a_later_doubt_does_not_keep_an_accepted_image_out_of_training(review):
    review.submit("red/1.png", review.boxes("red/1.png"))
    findings, green = review.folder.run.findings, review.classes.index("green")
    images = [
        replace(image, uncertain=(green,)) for image in findings.images if image.source.name[:5] in ("red/1", "red/2")
    ]
    doubted = replace(findings, images=images, doubts=[Doubt(place, green, False, Boxes()) for place in (0, 1)])
    settled = corrected_findings(doubted, review.folder.record)
    assert [item.name for item in incomplete_images(settled, None)] == ["red/2.png"]
    assert [doubt.image for doubt in settled.doubts] == [1]


def test_a_skipped_image_comes_last(review):
    review.skip(skipped := review.next())
    for _ in range(11):
        name = review.next()
        assert name != skipped
        review.submit(name, review.boxes(name))
    assert review.next() == skipped


def test_learning_changes_neither_the_persons_boxes_nor_those_on_screen(review, truth):
    review.submit(done := review.next(), true_boxes(review, truth, done))
    shown = review.next()
    before = {name: review.boxes(name).xyxy.tolist() for name in truth}
    review.learn()
    changed = {name for name in truth if review.boxes(name).xyxy.tolist() != before[name]}
    assert changed == {name for name in truth if truth[name]} - {done, shown}
    assert review.boxes(done).xyxy.tolist() == truth[done]


def test_a_correction_needs_no_save_and_every_later_run_uses_it(review, truth, tagbox):
    review.submit("red/0.png", true_boxes(review, truth, "red/0.png"))
    assert Review("out").boxes("red/0.png").xyxy.tolist() == truth["red/0.png"]
    tagbox("annotate photos -o out")
    assert saved("out", "red/0.png").xyxy.tolist() == truth["red/0.png"]


def test_save_writes_what_annotate_would(review, truth, tagbox):
    photos = contents(Path("photos"))
    review.submit("red/0.png", true_boxes(review, truth, "red/0.png"))
    review.save(["coco"])
    written = contents(Path("out"))
    tagbox("annotate photos -o out")
    for name in ("annotations.json", "candidates.json", "model.tagbox", "summary.json", "report.html"):
        assert written[name] == Path("out", name).read_bytes(), name
    assert any(name.startswith("coco/") for name in written)
    assert contents(Path("photos")) == photos


def test_withdrawing_brings_back_the_tag_and_tagboxs_boxes(review):
    ours = review.boxes("red/1.png").xyxy
    review.submit("red/1.png", Boxes())
    review.save()
    again = Review("out")
    again.withdraw("red/1.png")
    again.learn()
    assert again.boxes("red/1.png").xyxy == pytest.approx(ours)
    assert [row.reviewed for row in again.progress()] == [0, 0]


def test_a_rerun_and_a_second_review_are_taken_in(review, truth, tagbox):
    review.submit("red/0.png", true_boxes(review, truth, "red/0.png"))
    Review("out").submit("red/1.png", true_boxes(review, truth, "red/1.png"))
    write_photos(Path("more"), classes=("blue",))
    Path("more/blue").rename("photos/blue")
    tagbox("annotate photos -o out")
    review.submit("red/2.png", true_boxes(review, truth, "red/2.png"))
    review.save()
    assert review.classes == ("green", "red", "blue")
    assert (summary("out")["counts"]["images"], summary("out")["counts"]["reviewed"]) == (24, 3)


def test_moved_photos_lose_nothing(review, truth):
    review.submit("red/0.png", true_boxes(review, truth, "red/0.png"))
    Path("photos").rename("moved")
    for action in (review.save, lambda: Review("out")):
        with pytest.raises(InputError, match="--images"):
            action()
    Review("out", images="moved").save()
    assert saved("out", "red/0.png").xyxy.tolist() == truth["red/0.png"]
    assert len(Review("out").boxes("red/1.png")) == 1


def test_a_slow_method_learns_only_when_asked(tagbox, truth, monkeypatch):
    monkeypatch.setattr(learner, "SLOW_METHODS", ("blobs",))
    Path("photos/red/broken.jpg").touch()
    tagbox("annotate photos -o out")
    review, model, before = Review("out"), Path("out/model.tagbox").read_bytes(), summary("out")
    ours = saved("out", "red/1.png").xyxy
    review.submit("red/0.png", true_boxes(review, truth, "red/0.png"))
    review.save()
    assert saved("out", "red/0.png").xyxy.tolist() == truth["red/0.png"]
    assert saved("out", "red/1.png").xyxy == pytest.approx(ours)
    assert Path("out/model.tagbox").read_bytes() == model
    assert (summary("out")["skipped"], summary("out")["classes"]["green"]) == (
        before["skipped"],
        before["classes"]["green"],
    )
    review.learn()
    assert review.boxes("red/1.png").xyxy != pytest.approx(ours)


def test_corrections_that_leave_nothing_to_learn_are_still_saved(review, truth, caplog):
    for name in truth:
        review.submit(name, Boxes())
    review.save()
    assert "nothing was learned" in caplog.text
    assert summary("out")["counts"]["boxes"] == 0


@pytest.mark.parametrize("with_origin", [True, False])
def test_a_prediction_learns_too(review, truth, tagbox, with_origin):
    review.submit("green/0.png", true_boxes(review, truth, "green/0.png"))
    review.save()
    Path("new").mkdir()
    for number, colours in enumerate([["red"], ["red"], ["red", "green"], ["green"], []]):
        Image.fromarray(picture(70 + number, *colours)[0]).save(f"new/{number}.png")
    tagbox("predict out/model.tagbox new -o predicted")
    if not with_origin:
        shutil.rmtree("out")
    predicted = Review("predicted")
    assert predicted.learner.is_automatic() == with_origin
    before = predicted.boxes("1.png").xyxy
    for name in ("0.png", "2.png"):
        predicted.submit(name, predicted.boxes(name))
    predicted.learn()
    predicted.save()
    assert len(Blobs.last_task.images) == (20 if with_origin else 5)
    assert saved("predicted", "1.png").xyxy[0, 2] - before[0, 2] == pytest.approx(4 if with_origin else 2)
    assert read_record(Path("predicted")).acts[0].boxes["green"] == []
    assert (summary("predicted")["command"], summary("predicted")["counts"]["reviewed"]) == ("predict", 2)
    assert Annotator.load("predicted").classes_ == predicted.classes


@pytest.mark.parametrize(
    ("name", "boxes", "message"),
    [
        ("red/9.png", Boxes(), "has no image 'red/9.png'"),
        ("red/0.png", [[0, 0, 5, 5]], "must be a tagbox.Boxes"),
        ("red/0.png", Boxes([[0, 0, 5, 5]], [2], [1]), "from 0 to 1, not 2"),
        ("red/0.png", Boxes([[200, 0, 205, 5]], [0], [1]), "lies outside"),
    ],
)
def test_bad_boxes_are_refused_and_not_recorded(review, name, boxes, message):
    with pytest.raises(InputError, match=message):
        review.submit(name, boxes)
    assert read_record(Path("out")).acts == []


def test_a_folder_of_version_1_is_reviewed(blob_method):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/output-1-reviewed.zip")
    review = Review("out")
    assert (review.boxes("green/1.png").scores.tolist(), len(review.boxes("red/2.png"))) == ([1], 0)
    review.submit("red/1.png", Boxes([[1, 2, 30, 40]], [review.classes.index("red")], [1]))
    review.save()
    assert saved("out", "red/1.png").xyxy.tolist() == [[1, 2, 30, 40]]
    assert (summary("out")["counts"]["reviewed"], Path("out/yolo/data.yaml").is_file()) == (3, True)


def test_a_large_set_is_learned_a_batch_at_a_time_and_saved_whole(tagbox, truth, monkeypatch):
    monkeypatch.setattr(batches, "MOST_IMAGES", 9)
    monkeypatch.setattr(batches, "FEWEST_A_CLASS", 3)
    tagbox("annotate photos -o out")
    review, sizes = Review("out"), []
    before = {name: review.boxes(name).xyxy.tolist() for name in truth}
    review.submit(name := review.next(), true_boxes(review, truth, name))
    review.learn()
    assert sum(review.boxes(name).xyxy.tolist() != before[name] for name in truth) == 6
    review.save()
    assert sum(saved("out", name).xyxy.tolist() != before[name] for name in truth) == 12
    while name := review.next():
        review.submit(name, true_boxes(review, truth, name))
        review.learn()
        sizes.append(len(Blobs.last_task.images))
    assert (len(sizes), sizes[:5], sizes[-1]) == (11, [9] * 5, 15)
