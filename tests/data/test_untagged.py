"""Which images are unsorted."""

from pathlib import Path

import pytest
from blobs import picture
from PIL import Image

from tagbox import Dataset, InputError


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*names):
    for seed, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture(seed)[0]).save(name)


def background(dataset):
    return {image.name for image, plain in zip(dataset.images, dataset.is_background, strict=True) if plain}


@pytest.mark.parametrize("folder", ["unsorted", "Unlabeled", "train/unlabelled_images", "unsorted/empty"])
@pytest.mark.parametrize("label", [None, "cat"])
def test_a_folder_of_such_a_name_is_no_class(folder, label):
    write("p/cat/a.png", "p/good/b.png", f"p/{folder}/c.png")
    dataset = Dataset.from_folder("p", label=label)
    assert (dataset.classes, dataset.unsorted, background(dataset)) == (("cat",), {f"{folder}/c.png"}, {"good/b.png"})


def test_a_label_can_still_name_such_a_class():
    write("p/unsorted/a.png")
    assert Dataset.from_folder("p", label="unsorted").classes == ("unsorted",)


def test_the_inner_of_two_given_folders_decides():
    write("p/cat/a.png", "pile/b.png", "pile/fine/c.png", "plain/d.png", "plain/new/e.png")
    dataset = Dataset.from_folder("p", unsorted=["pile", "plain/new"], background=["pile/fine", "plain"])
    assert dataset.unsorted == {"../pile/b.png", "../plain/new/e.png"}
    assert background(dataset) == {"../pile/fine/c.png", "../plain/d.png"}
    with pytest.raises(InputError, match="both background and unsorted"):
        Dataset.from_folder("p", unsorted="pile", background="pile")


@pytest.mark.parametrize(("root", "unsorted"), [("p", "p"), ("p", None), ("p/unsorted", None)])
def test_a_pile_alone_has_no_class(root, unsorted):
    write("p/unsorted/a.png", "p/unsorted/b.png")
    dataset = Dataset.from_folder(root, unsorted=unsorted)
    assert (dataset.classes, dataset.is_unsorted.tolist(), dataset.skipped) == ((), [True, True], ())


def test_a_table_tags_images_of_the_pile_but_an_empty_label_clears_none():
    write("p/a.png", "p/b.png", "p/c.png", "p/d.png", "p/new/e.png", "p/new/f.png", "p/new/g.png")
    Path("t.csv").write_text("image,label\na.png,cat\nb.png,\nc.png,unsorted\nnew/e.png,cat\nnew/f.png,\n")
    dataset = Dataset.from_folder("p", tags="t.csv", unsorted="p/new")
    assert (dataset.classes, dataset.tags.sum(), background(dataset)) == (("cat",), 2, {"b.png"})
    assert (dataset.unsorted, [name for name, _ in dataset.skipped]) == ({"c.png", "new/f.png", "new/g.png"}, ["d.png"])
    rest = Dataset.from_folder("p", tags="t.csv", unsorted="p")
    assert (rest.unsorted, rest.skipped) == ({"c.png", "d.png", "new/g.png"}, ())


def test_images_in_memory_and_a_sample():
    images = [picture(seed)[0] for seed in range(9)]
    dataset = Dataset.from_images(images[:3], "cat", background=images[3:5], unsorted=images[5:])
    assert repr(dataset) == "Dataset({'cat': 3}, background=2, unsorted=4, skipped=0)"
    assert repr(dataset.sample(1)) == "Dataset({'cat': 1}, background=1, unsorted=1, skipped=0)"
    assert dataset.sample(1, keep=dataset.unsorted).unsorted == dataset.unsorted
    assert Dataset.from_images([], [], unsorted=images).is_unsorted.all()
