"""The Python API, on the colour-blob method."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from app_fixtures import blob_method, truth
from blobs import Blobs, picture
from PIL import Image
from sklearn.base import clone

import tagbox as package
from tagbox import Annotator, Dataset, InputError, TagboxError
from tagbox.pipeline.settings import Settings

__all__ = ["blob_method", "truth"]

pytestmark = pytest.mark.usefixtures("blob_method")


def fitted(**options):
    return Annotator("blobs", **options).fit(Dataset.from_folder("photos"))


def assert_near(xyxy, expected):
    np.testing.assert_allclose(sorted(np.round(xyxy).tolist()), sorted(expected), atol=0)


def test_every_public_name_resolves():
    assert all(getattr(package, name).__name__ == name for name in package.__all__)
    assert not hasattr(package, "nothing")


def test_fit_boxes_tagged_images_only(truth):
    annotator = fitted(rounds=2, random_state=7)
    annotations = annotator.annotations_
    assert annotator.classes_ == annotations.classes == ("green", "red")
    assert (Blobs.last_task.rounds, Blobs.last_task.seed) == (2, 7)
    for name, boxes in zip(annotations.names, annotations, strict=True):
        assert_near(boxes.xyxy, truth[name])
        assert all(annotations.classes[label] == name.split("/")[0] for label in boxes.labels)
    assert sum(len(image.boxes) for image in annotations.box_set(0).images) == 14 + 12


def test_it_is_a_scikit_learn_estimator():
    annotator = clone(Annotator("fast", rounds=1)).set_params(random_state=3)
    assert repr(annotator) == "Annotator(method='fast', rounds=1, random_state=3)"


def test_names_and_order_change_nothing_and_copies_count_once(truth):
    fitted()
    digests = [image.digest for image in Blobs.last_task.images]
    Path("photos/red/1.png").rename("photos/red/z.png")
    shutil.copy("photos/red/2.png", "photos/red/copy.png")
    Path("photos/red/broken.png").write_bytes(b"no")
    annotations = fitted().annotations_
    assert [image.digest for image in Blobs.last_task.images] == digests == sorted(digests)
    assert_near(annotations["red/copy.png"].xyxy, truth["red/2.png"])
    assert_near(annotations["red/2.png"].xyxy, truth["red/2.png"])
    assert [item.name for item in annotations.skipped] == ["red/broken.png"]


def test_pictures_in_memory(tmp_path):
    tagged = [picture(seed, "red") for seed in range(5)]
    images = [Image.fromarray(tagged[0][0]), *(pixels for pixels, _ in tagged[1:])]
    background = [tagged[1][0], *(picture(seed)[0] for seed in range(5, 10))]
    annotations = Annotator("blobs").fit(Dataset.from_images(images, "red", background=background)).annotations_
    for index, (_, boxes) in enumerate([*tagged, tagged[1]]):
        assert_near(annotations[index].xyxy, boxes)
    assert "background/0000.png" in annotations.findings.warnings[0]
    annotations.export(tmp_path / "yolo", format="yolo")
    annotations.save(tmp_path / "out")
    assert len(list(tmp_path.glob("yolo/images/*/*.png"))) == 11


def test_a_class_with_one_image_is_named_and_the_rest_go_on(truth):
    Path("photos/blue").mkdir()
    for name in ("a.png", "same.png"):
        Image.fromarray(picture(5, "blue")[0]).save(f"photos/blue/{name}")
    annotator = fitted()
    assert Blobs.last_task.labels == [1, 2]
    assert "too few images (1)" in annotator.annotations_.unresolved_classes["blue"]
    assert annotator.annotations_.findings.unresolved() == [("blue/a.png", "blue"), ("blue/same.png", "blue")]
    annotator.save("model")
    assert Annotator.load("model").predict(picture(1, "red")[0])[0].labels.tolist() == [2]


def test_a_class_no_better_than_chance_gets_no_confident_box():
    images = [picture(seed, "blue")[0] for seed in range(30)]
    annotator = Annotator("blobs").fit(Dataset.from_images(images, ["thing", None] * 15))
    assert "chance" in annotator.annotations_.unresolved_classes["thing"]
    assert not any(map(len, annotator.annotations_))
    assert 0 < max(image.boxes.scores.max(initial=0) for image in annotator.annotations_.box_set(0).images) <= 0.1
    assert not any(map(len, annotator.predict(images)))


def test_a_class_without_negatives_keeps_its_boxes(truth):
    annotator = Annotator("blobs").fit(Dataset.from_images([picture(seed, "red")[0] for seed in range(5)], "red"))
    assert all(map(len, annotator.annotations_))
    assert "may box images" in annotator.predict("photos/background").findings.warnings[0]


def test_wrong_tags_are_doubted_both_ways(truth):
    Image.fromarray(picture(50)[0]).save("photos/red/plain.png")
    pixels, boxes = picture(51, "green")
    Image.fromarray(pixels).save("photos/background/green.png")
    findings = fitted().annotations_.findings
    doubts = {(findings.images[item.image].source.name, item.label, item.tagged): item for item in findings.doubts}
    assert doubts.keys() == {("red/plain.png", 1, True), ("background/green.png", 0, False)}
    assert_near(doubts["background/green.png", 0, False].boxes.xyxy, boxes)


def test_predict_after_loading_finds_only_what_is_there(truth):
    fitted().save("model.tagbox")
    (both, boxes), (none, _), (other, _) = picture(70, "green", "red"), picture(71), picture(72, "blue")
    speck = none.copy()
    speck[5:8, 5:8] = (230, 20, 20)
    Path("broken.jpg").touch()
    found = Annotator.load("model.tagbox").predict([none, "broken.jpg", Image.fromarray(both), other, speck])
    assert [len(boxes) for boxes in found] == [0, 0, 2, 0, 0]
    assert_near(found[2].xyxy, boxes)
    assert found[2].labels.tolist() == [0, 1]
    assert [item.name for item in found.skipped] == ["broken.jpg"]


def test_a_damaged_model_is_refused_or_still_right(truth):
    annotator = fitted()
    annotator.save("good")
    good, rng = Path("good").read_bytes(), np.random.default_rng(0)
    flipped = [good[:at] + bytes([good[at] ^ 255]) + good[at + 1 :] for at in rng.choice(len(good), 150)]
    for content in [b"", b"text", good[:-30], *flipped]:
        Path("bad").write_bytes(content)
        try:
            model = Annotator.load("bad").model_
        except InputError as error:
            assert "bad" in str(error)
        else:
            assert (model.labels, model.parameters) == (annotator.model_.labels, annotator.model_.parameters)


def test_a_newer_model_and_a_pickle_are_refused(truth):
    fitted().save("good")
    with zipfile.ZipFile("good") as good:
        header = json.loads(good.read("model.json"))
    for version, message in ((99, "newer tagbox"), (header["version"], "damaged")):
        with zipfile.ZipFile("bad", "w") as bad:
            bad.writestr("model.json", json.dumps(header | {"version": version}))
            for name in ("0.npy", "1.npy", "2.npy"):
                with bad.open(name, "w") as member:
                    np.save(member, np.array([{}]), allow_pickle=True)
        with pytest.raises(InputError, match=message):
            Annotator.load("bad")


def test_misuse_is_explained(truth):
    dataset = Dataset.from_folder("photos")
    for call, message in [
        (lambda: Annotator("best").fit(dataset), "Choose from accurate"),
        (lambda: Annotator("blobs", rounds=-1).fit(dataset), "rounds must be"),
        (lambda: Annotator("blobs", random_state=None).fit(dataset), "random_state must be"),
        (lambda: Annotator("blobs").fit("photos"), "takes a Dataset"),
        (lambda: Annotator("blobs").fit(dataset.sample(1)), "Too few images"),
        (lambda: Annotator("blobs", settings=Settings()).fit(dataset), "settings must be"),
        (lambda: Annotator("fast", settings={}).fit(dataset), "settings must be"),
        (lambda: Annotator().predict("photos"), "Call fit"),
        (lambda: Annotator().refit("out"), "Call fit"),
        (lambda: fitted().save("photos/red/0.png"), "not a tagbox model"),
        (lambda: fitted().annotations_.export("photos", "yolo"), "holds the input"),
    ]:
        with pytest.raises(TagboxError, match=message):
            call()
