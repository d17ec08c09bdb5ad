import numpy as np
import pytest

from tagbox import Boxes, InputError

PETS = Boxes([[0, 0, 10.26, 20], [5, 5, 8, 9]], [1, 0], [0.912, 0.5], ("cat", "red fox"))


def test_boxes_print_a_line_each():
    assert repr(PETS) == "Boxes(\n  red fox  0.91  [0.0, 0.0, 10.3, 20.0]\n  cat      0.50  [5.0, 5.0, 8.0, 9.0]\n)"
    assert repr(Boxes()) == "Boxes()"
    assert repr(Boxes.join([PETS] * 50)).splitlines()[21:] == ["  and 80 more", ")"]


def test_names_follow_the_rows():
    assert PETS[PETS.class_names == "cat"].xyxy.tolist() == [[5, 5, 8, 9]]
    assert Boxes.join([PETS[1:], Boxes(), PETS[:1]]).class_names.tolist() == ["cat", "red fox"]


def test_boxes_without_known_classes_go_by_their_labels():
    plain = Boxes(np.array([[0, 0, 1, 1]]), np.array([7]), np.ones(1))
    assert Boxes.join([PETS, plain]).class_names.tolist() == ["1", "0", "7"]


@pytest.mark.parametrize("label", [-1, 1])
def test_a_label_without_a_name_is_refused(label):
    with pytest.raises(InputError, match="index the classes"):
        Boxes([[0, 0, 1, 1]], [label], [1], ("cat",))
