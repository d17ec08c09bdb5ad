"""`report.html`, driven in Chromium."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from blobs import picture
from PIL import Image
from playwright.sync_api import expect

from tagbox import Annotator, Dataset
from tagbox.report import review

HOSTILE = "<img src=x onerror=alert(1)> & 药 #1"
LOADED = """(images) => Promise.all(images.map(({ src }) => Object.assign(new Image(), { src }).decode()))
    .then((decoded) => decoded.length)"""


def texts(page, selector):
    return page.locator(selector).all_text_contents()


@pytest.fixture
def annotator(truth):
    Image.fromarray(picture(50)[0]).save(f"photos/red/{HOSTILE}.png")
    Image.fromarray(picture(51, "green")[0]).save("photos/background/green.png")
    Path("photos/red/<i>.jpg").touch()
    dataset = replace(Dataset.from_folder("photos"), classes=("green", f"</script>{HOSTILE}"))
    return Annotator("blobs").fit(dataset)


def test_the_page_stands_alone(annotator):
    annotator.annotations_.save("out")
    page = Path("out/report.html").read_text("utf-8")
    assert not re.search(r"https?:|(src|href)=\"(?!data:|#)", page)
    assert "<img src=x" not in page
    assert not Path("out/thumbnails").exists()


@pytest.fixture
def report(annotator, page):
    annotator.annotations_.save("out")
    page.goto(Path("out/report.html").resolve().as_uri())
    return page


def test_the_page_shows_and_filters_the_run(report, annotator, truth):
    assert texts(report, "#cards .name")[-1] == f"red/{HOSTILE}.png"
    assert texts(report, "#cards b")[-1] == f"</script>{HOSTILE}"
    assert [text[-4:] for text in texts(report, "#cards b + span")[:-1]] == sorted(
        f"{boxes.scores.round(3).min():.2f}" for boxes in annotator.annotations_ if len(boxes)
    )
    assert report.locator("img").evaluate_all(LOADED) == report.locator("img").count() > 13
    report.get_by_label("File name").fill("RED/1 ")
    frame, box = (report.locator(f"#cards .{name}").bounding_box() for name in ("frame", "box"))
    x0, y0, x1, y1 = truth["red/1.png"][0]
    drawn = [box["x"] - frame["x"], box["y"] - frame["y"], box["width"], box["height"]]
    assert [value * 120 / frame["width"] for value in drawn] == pytest.approx([x0, y0, x1 - x0, y1 - y0], abs=1)
    report.get_by_label("Runners-up").check()
    assert report.locator("#cards .box").count() == 2
    report.get_by_label("Evidence").select_option("colour")
    pixels = report.locator("#cards canvas").evaluate("(c) => [...c.getContext('2d').getImageData(0, 0, 40, 27).data]")
    assert sum(red > 250 for red in pixels[::4]) / 1080 == pytest.approx((x1 - x0) * (y1 - y0) / 9600, rel=0.25)
    report.get_by_label("File name").fill("")
    report.locator("[name=label]").select_option("0")
    assert texts(report, "#cards b") == ["green"] * 6
    report.locator("[name=score]").fill("0.7")
    sure = sum((boxes.scores[boxes.labels == 0] >= 0.7).sum() for boxes in annotator.annotations_)
    assert 0 < report.locator("#cards .box").count() == sure < 7
    assert all(float(text[-4:]) >= 0.7 for text in texts(report, "#cards b + span"))


def test_the_other_tabs_agree_with_the_boxes_and_fit_a_phone(report):
    assert (texts(report, "#doubted-tags .name"), texts(report, "#doubted-tags b + span")) == (
        [f"red/{HOSTILE}.png"],
        ["no box"],
    )
    assert texts(report, "#missing-tags .name") == ["background/green.png"]
    assert report.locator("[data-tab=doubts] .box:not(.other)").count() == 0
    assert [report.locator(name).count() for name in (".swatch", ".strip > img", ".curve", ".crop")] == [2, 6, 2, 12]
    report.get_by_role("link", name="Skipped and unresolved").click()
    expect(report.locator("section:not([hidden]) td:first-child")).to_have_text(["red/<i>.jpg", f"red/{HOSTILE}.png"])
    report.set_viewport_size({"width": 375, "height": 700})
    report.get_by_role("link", name="What was learned").click()
    expect(report.locator(".stacking")).to_be_visible()
    assert report.evaluate("document.documentElement.scrollWidth") == 375


def test_the_keyboard_walks_through_the_cards_and_enlarges_the_photos(report):
    names = texts(report, "#cards .name")
    report.get_by_label("File name").focus()
    for key in ("Tab", "Tab", "Enter", "ArrowRight"):
        report.keyboard.press(key)
    expect(report.locator("dialog[open] .name")).to_have_text(names[2])
    expect(report.locator("dialog img")).to_have_attribute("src", f"../photos/{names[2]}")
    report.get_by_role("button", name="Previous").click()
    expect(report.locator("dialog[open] .name")).to_have_text(names[1])
    report.get_by_role("button", name="Close").click()
    report.keyboard.press("End")
    report.wait_for_function("() => scrollY > 0")


def test_the_filter_and_the_cards_agree_after_back(report):
    report.locator("[name=label]").select_option("0")
    report.goto("about:blank")
    report.go_back()
    expect(report.locator("#cards figure")).to_have_count(6 if report.locator("[name=label]").input_value() else 13)


def test_a_large_prediction_links_its_thumbnails_and_starts_with_one_batch(annotator, page, monkeypatch):
    monkeypatch.setattr(review, "MOST_EMBEDDED", 5)
    findings = annotator.predict("photos").findings
    review.write_report(replace(findings, images=findings.images * 50), Path())
    page.goto(Path("report.html").resolve().as_uri())
    assert (page.locator("#cards img").evaluate_all(LOADED), texts(page, "#count")) == (60, ["1,000 of 1,000"])
    page.mouse.wheel(0, 2000)
    page.wait_for_function("() => scrollY > 1500")
    page.locator("[name=label]").select_option("-1")
    assert (texts(page, "#count"), page.locator("#cards .box").count()) == (["350 of 1,000"], 0)
    expect(page.locator("#cards figure").first).to_be_in_viewport()
    assert len(list(Path("thumbnails").iterdir())) == 20
