"""Moving the threshold of `predict`."""

from dataclasses import replace
from pathlib import Path

import pytest
from blobs import COLOURS, picture
from PIL import Image
from reviewing import image_in, summary

from tagbox import Annotator, InputError, Review


def speckled(seed, side):
    pixels = picture(seed)[0]
    pixels[:side, :side] = COLOURS["red"]
    return Image.fromarray(pixels)


@pytest.fixture
def model(tagbox, truth):
    """One negative looks more like red than most red images do, so it sets the default threshold."""
    for side in (26, 27):
        speckled(side, side).save(f"photos/background/speck{side}.png")
    Path("new").mkdir()
    speckled(0, 20).save("new/faint.png")
    speckled(1, 40).save("new/clear.png")
    tagbox("annotate photos -o out")


def test_more_false_alarms_buy_fewer_misses_and_a_review_keeps_the_share(tagbox, model):
    assert "Expected misses" in tagbox("predict out new -o strict").out
    tagbox("predict out new -o loose --false-alarms 0.3")
    assert [len(image_in(folder, "faint.png").boxes) for folder in ("strict", "loose")] == [0, 1]
    assert (
        summary("strict")["classes"]["red"]["expected_misses"] > summary("loose")["classes"]["red"]["expected_misses"]
    )
    review = Review("loose")
    review.submit("clear.png", review.boxes("clear.png"))
    review.save()
    assert len(image_in("loose", "faint.png").boxes) == 1


def test_a_share_that_cannot_be_had_is_explained(tagbox, model):
    assert "takes 999 images" in tagbox("predict out new -o new-out --false-alarms 0.001").err
    assert "such as 0.05" in tagbox("predict out new -o new-out --false-alarms 5", code=1).err
    old = Annotator.load("out")
    old.model_ = replace(old.model_, classes=[replace(item, scores=None) for item in old.model_.classes])
    with pytest.raises(InputError, match="earlier release"):
        old.predict("new", false_alarms=0.1)
