import numpy as np
import pytest
from PIL import Image

from tagbox import Boxes
from tagbox.data.images import ImageSource
from tagbox.report.picture import LINE, draw_boxes

GREY = 128


def changed(xyxy, size_wh=(400, 300), side=400, classes=("cat",)):
    """Which pixels of the picture are not those of a plain grey image."""
    boxes = Boxes(xyxy, np.arange(len(xyxy)) % len(classes), np.ones(len(xyxy)), classes)
    source = ImageSource("grey", Image.new("RGB", size_wh, (GREY,) * 3))
    return (np.asarray(draw_boxes(source, boxes, side)) != GREY).any(axis=2)


@pytest.mark.parametrize("zoom", [0.25, 1, 3])
def test_the_line_lies_just_outside_the_box_at_any_scale(zoom):
    drawn = changed([np.array([100, 120, 200, 220]) * zoom], (int(400 * zoom), int(300 * zoom)))
    assert not drawn[120:220, 100:200].any()
    assert drawn[120:220, [99, 200]].all()
    assert drawn[[119, 220], 100:200].all()


def test_a_label_moves_off_a_small_box_or_is_left_out():
    large, over, under = [100, 120, 200, 220], [110, 102, 120, 112], [110, 226, 120, 236]
    above, below = (106, 140), (232, 140)
    for others, labelled in (([], [True, False]), ([over], [False, True]), ([over, under], [False, False])):
        drawn = changed([large, *others])
        assert [drawn[above], drawn[below]] == labelled
        assert not any(drawn[y0:y1, x0:x1].any() for x0, y0, x1, y1 in others)


def test_a_narrow_box_has_no_label_to_hide_its_neighbours():
    rows, columns = np.nonzero(changed([[50, 60, 60, 70]])[:300])
    assert (np.ptp(rows), np.ptp(columns)) == (11 + 2 * LINE, 11 + 2 * LINE)


def test_a_box_round_the_whole_image_shows():
    assert changed([[0, 0, 400, 300]])[150, [0, 399]].all()


def test_the_key_grows_to_name_every_class():
    heights = [len(changed([[9, 9, 9, 9]] * n, classes=tuple(f"класс {k}" for k in range(20)))) for n in (0, 1, 20)]
    assert 300 == heights[0] < heights[1] < heights[2]
