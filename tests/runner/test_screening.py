"""Screening a large background, with colours in place of the network's patches."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from blobs import Blobs, picture
from PIL import Image
from reviewing import drawn, image_in, summary

from tagbox import Review
from tagbox.core.vectors import pack
from tagbox.learning.verdicts import judge
from tagbox.method import LearnedClass
from tagbox.runner import runner, screening
from tagbox.runner.screening import Screening

BACKGROUND, DESCRIBED = 40, 12 + 4 + 8


@dataclass(frozen=True)
class Colours:
    key = "test colours"
    max_side = 12

    def prepare(self):
        pass

    def __call__(self, rgb):
        return {"patches": pack(rgb + 1.0)}


@pytest.fixture
def described(truth, tmp_path, monkeypatch):
    """Counts the images that were described in full."""
    plain = runner.Runner
    monkeypatch.setattr(runner, "Runner", lambda *arguments: replace(plain(*arguments), glance=Colours()))
    for name, value in {"MOST_UNSCREENED": 20, "HARD": 4, "RANDOM": 8}.items():
        monkeypatch.setattr(screening, name, value)
    monkeypatch.setenv("BLOBS_LOG", str(log := tmp_path / "log"))
    for number in range(6, BACKGROUND):
        colours = {6: ["red"], 7: ["green"]}.get(number, [])
        Image.fromarray(picture(9000 + number, *colours)[0]).save(f"photos/background/{number}.png")
    return lambda: len(log.read_text().splitlines())


def test_only_some_are_described_and_missing_tags_are_among_them(tagbox, described):
    Path("photos/background/cut.png").write_bytes(Path("photos/background/9.png").read_bytes()[:9000])
    assert "28 background images" in tagbox("annotate photos -o out --format yolo").out
    assert described() == len(Blobs.last_task.images) == DESCRIBED
    assert (summary()["counts"]["images"], summary()["counts"]["screened"]) == (12 + BACKGROUND, 28)
    assert [item["image"] for item in summary()["skipped"]] == ["background/cut.png"]
    assert {item["image"] for item in summary()["doubtful_tags"]} == {"background/6.png", "background/7.png"}
    assert len(list(Path("out/yolo/labels").glob("*/background*"))) == BACKGROUND - 2


def test_a_review_describes_only_the_one_that_is_corrected(tagbox, described):
    tagbox("annotate photos -o out")
    review = Review("out")
    name = next(image.source.name for image in review.folder.run.findings.images if image.screened)
    review.submit(name, drawn("red", [5, 5, 30, 30]))
    review.save()
    assert (described(), summary()["counts"]["screened"]) == (DESCRIBED + 1, 27)
    tagbox("annotate photos -o out")
    assert described() == len(Blobs.last_task.images) == DESCRIBED + 1
    assert image_in("out", name).boxes.xyxy.tolist() == [[5, 5, 30, 30]]


def test_a_small_background_is_described_whole(tagbox, described, monkeypatch):
    monkeypatch.setattr(screening, "MOST_UNSCREENED", BACKGROUND)
    tagbox("annotate photos -o out")
    assert (described(), summary()["counts"]["screened"]) == (12 + BACKGROUND, 0)


def test_the_threshold_is_that_of_the_whole_background():
    rng, tagged = np.random.default_rng(0), np.arange(6070) < 70
    scores = rng.normal(size=len(tagged)) + 2.5 * tagged
    rest = rng.permutation(70 + np.argsort(scores[70:] + rng.normal(0, 0.3, 6000))[:-150])
    seen = LearnedClass({}, np.where(np.isin(np.arange(len(tagged)), rest[150:]), np.nan, scores), np.ones(len(tagged)))
    completed = Screening(rest[150:], rest[:150]).completed(seen, tagged, np.zeros_like(tagged))
    thresholds = [
        judge(each.held_out, tagged, each.trust, scores[:70]).scores.threshold() for each in (seen, completed)
    ]
    biased, right = ((scores[70:] > threshold).mean() for threshold in thresholds)
    assert biased < 0.005 and 0.01 < right < 0.03
