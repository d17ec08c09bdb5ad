"""`report.html`, driven in headless Chromium."""

import html
import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from blobs import picture
from PIL import Image

from tagbox import Annotator, Dataset
from tagbox.report import review

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
HOSTILE = "<img src=x onerror=errors.push(1)> & 药 #1"

HELPERS = """
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((found) => found.textContent);
const set = (name, value) => {
  const control = document.getElementById("filters").elements[name];
  control[control.type === "checkbox" ? "checked" : "value"] = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
};
const loaded = (selector) => Promise.all(all(selector).map((image) => new Promise((done) => {
  Object.assign(new Image(), { onload: () => done(true), onerror: () => done(false), src: image.src });
})));
"""


def probe(page, script):
    """Run `script` in the page and return its result. The page must raise no error."""
    catch = "<script>var errors = []; onerror = (message) => errors.push(message);</script>"
    run = f"(async () => {{ {HELPERS} {script} }})().catch((error) => errors.push(String(error)))"
    show = "(result) => document.body.replaceChildren(`RESULT${JSON.stringify([result, errors])}`)"
    text = page.read_text("utf-8").replace("<head>", f"<head>{catch}")
    copy = page.with_name("probe.html").resolve()
    copy.write_text(text.replace("</body>", f"<script>{run}.then({show})</script>"), "utf-8")
    options = "--headless --no-sandbox --disable-gpu --disable-background-networking --virtual-time-budget=5000"
    command = [CHROMIUM, *options.split(), f"--user-data-dir={copy.parent / 'profile'}", "--dump-dom", copy.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    result, errors = json.loads(html.unescape(re.search("<body>RESULT(.*)</body>", dom)[1]))
    assert errors == []
    return result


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


@needs_chromium
def test_the_page_shows_and_filters_the_run(annotator, truth):
    annotator.annotations_.save("out")
    seen = probe(
        Path("out/report.html"),
        """
        const seen = { names: texts("#cards .name"), scores: texts("#cards b + span"), labels: texts("#cards b") };
        seen.loaded = await loaded("img");
        set("search", "RED/1");
        const [frame, box] = all("#cards .frame, #cards .box").map((found) => found.getBoundingClientRect());
        const edges = [box.left - frame.left, box.top - frame.top, box.right - frame.left, box.bottom - frame.top];
        seen.box = edges.map((edge) => (edge * 120) / frame.width);
        set("others", true); seen.others = all("#cards .box").length;
        set("map", "colour");
        const alphas = all("#cards canvas")[0].getContext("2d").getImageData(0, 0, 40, 27).data;
        seen.hot = alphas.filter((value, index) => index % 4 === 0 && value > 250).length / (40 * 27);
        all("#cards figure")[0].click(); seen.zoom = texts("dialog[open] .name");
        set("search", ""); set("label", "0"); seen.green = texts("#cards b");
        set("score", 0.7); seen.sure = texts("#cards .box span");
        seen.doubts = [texts("#doubted-tags .name"), texts("#missing-tags .name")];
        seen.learned = [".swatch", ".strip > img", ".curve", ".crop"].map((selector) => all(selector).length);
        all("nav a")[3].click();
        await new Promise((done) => setTimeout(done, 50));
        seen.left = texts("section:not([hidden]) td:first-child");
        return seen;
        """,
    )
    assert (seen["names"][0], seen["labels"][0]) == (f"red/{HOSTILE}.png", f"</script>{HOSTILE}")
    assert seen["scores"] == ["no box", *sorted(seen["scores"][1:])]
    assert len(seen["names"]) == 13
    assert all(seen["loaded"])
    x0, y0, x1, y1 = truth["red/1.png"][0]
    assert seen["box"] == pytest.approx([x0, y0, x1, y1], abs=1)
    assert seen["hot"] == pytest.approx((x1 - x0) * (y1 - y0) / (120 * 80), rel=0.25)
    assert (seen["others"], seen["zoom"], seen["green"]) == (2, ["red/1.png"], ["green"] * 6)
    sure = sum((boxes.scores[boxes.labels == 0] >= 0.7).sum() for boxes in annotator.annotations_)
    assert 0 < len(seen["sure"]) == sure < 7
    assert seen["doubts"] == [[f"red/{HOSTILE}.png"], ["background/green.png"]]
    assert seen["learned"] == [2, 6, 2, 12]
    assert seen["left"] == ["red/<i>.jpg", f"red/{HOSTILE}.png"]


@needs_chromium
def test_a_large_prediction_links_its_thumbnails_and_starts_with_one_batch(annotator, monkeypatch):
    monkeypatch.setattr(review, "MOST_EMBEDDED", 5)
    findings = annotator.predict("photos").findings
    review.write_report(replace(findings, images=findings.images * 50), Path())
    script = """
        const seen = [all("#cards figure").length, texts("[name=count]")[0], await loaded("#cards img")];
        set("label", "-1");
        return [...seen, texts("[name=count]")[0], all("#cards .box").length];
        """
    assert probe(Path("report.html"), script) == [60, "1,000 of 1,000", [True] * 60, "350 of 1,000", 0]
    assert len(list(Path("thumbnails").iterdir())) == 20
