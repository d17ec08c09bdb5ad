"""The editor, the grid and the overview, driven in Chromium."""

import errno
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from blobs import SIZE_WH
from playwright.sync_api import expect

from tagbox import Review
from tagbox.output.record import read_record
from tagbox.review import folder

BOXES = "#frame .box:not(.other)"


@pytest.fixture
def editor(page, review, serve):
    page.goto(serve(review))
    expect(page.locator("#frame img")).to_be_visible()
    return page


def name(page):
    return page.locator("#name").text_content()


def on_screen(page, x, y):
    frame = page.locator("#frame").bounding_box()
    return frame["x"] + x * frame["width"] / SIZE_WH[0], frame["y"] + y * frame["height"] / SIZE_WH[1]


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=2)
    page.mouse.up()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def leave(page, keys="Enter"):
    """Press keys that bring another image, and wait until all is saved."""
    left = name(page)
    press(page, keys)
    expect(page.locator("#name")).not_to_have_text(left)
    expect(page.locator("#saving")).to_have_text("✓ Saved")


def standing():
    return {(item.act.image, item.name): item.rows for item in read_record(Path("out")).standing.values()}


def test_the_mouse_moves_resizes_and_draws_and_the_rest_follow(editor, review):
    shown = name(editor)
    (x0, y0, x1, y1), other = review.boxes(shown).xyxy[0], "red/2.png" if shown != "red/2.png" else "red/3.png"
    before = review.boxes(other).xyxy
    drag(editor, (x0 + 8, y0 + 8), (x0 + 7, y0 + 10))
    drag(editor, (x1 - 1, y1 + 2), (x1 - 6, y1 - 3))
    editor.mouse.move(*on_screen(editor, 60, 70))
    editor.mouse.wheel(0, -300)
    editor.wait_for_function("() => document.getElementById('frame').offsetWidth > 1280")
    editor.keyboard.down("Shift")
    drag(editor, (64, 74), (56, 66))
    editor.keyboard.up("Shift")
    editor.get_by_role("button", name="Accept Enter").click()
    expect(editor.locator("#progress-text")).to_have_text("1 of 12 reviewed")
    rows = standing()[shown, shown.partition("/")[0]]
    np.testing.assert_allclose(rows[-2:], [[x0 - 1, y0 + 2, x1 - 6, y1 - 3], [56, 66, 64, 74]], atol=0.3)
    expect(editor.locator("#learning")).to_have_text("Up to date")
    assert review.boxes(other).xyxy != pytest.approx(before)


def test_the_keyboard_alone_edits_undoes_and_skips(editor):
    first, count = name(editor), editor.locator(BOXES).count()
    tag, other = ("green", "red") if first.startswith("green") else ("red", "green")
    press(editor, "j x")
    expect(editor.locator(BOXES)).to_have_count(count - 1)
    press(editor, "z c Enter")
    expect(editor.locator("#hint")).to_contain_text("press N if it is not here")
    assert standing() == {}
    leave(editor, f"n {'1' if other == 'green' else '2'} d ArrowLeft Shift+ArrowDown Enter")
    ((x0, y0, x1, y1),) = standing()[first, other]
    assert (standing()[first, tag], (x0 + x1) / 2 < 60, y1 - y0 > x1 - x0) == ([], True, True)
    leave(editor, "z")
    assert (name(editor), standing(), editor.locator(BOXES).count()) == (first, {}, 1)
    leave(editor, "s")
    leave(editor, "b")
    assert name(editor) == first


def test_a_runner_up_is_taken_by_a_click_and_evidence_comes_and_goes(editor):
    shown = name(editor)
    expect(editor.get_by_role("button", name="Evidence E")).to_be_enabled()
    press(editor, "e")
    expect(editor.locator("#frame canvas")).to_have_count(1)
    press(editor, "e c ? Escape")
    expect(editor.locator("#frame canvas")).to_have_count(0)
    editor.mouse.click(*on_screen(editor, 60, 79))
    leave(editor)
    assert list(standing().items()) == [((shown, shown.partition("/")[0]), [(0, 0, *SIZE_WH)])]


def test_the_grid_accepts_many_and_the_overview_exports(editor):
    press(editor, "g")
    expect(editor.locator("#cards button")).to_have_count(6)
    editor.wait_for_function("() => [...document.querySelectorAll('#cards img')].every((each) => each.naturalWidth)")
    left_out = editor.locator("#cards button").nth(1).get_attribute("title")
    editor.locator("#cards button").nth(1).click()
    press(editor, "Enter")
    expect(editor.locator("#progress-text")).to_have_text("5 of 12 reviewed")
    assert set(standing()) == {(f"green/{number}.png", "green") for number in range(6)} - {(left_out, "green")}
    press(editor, "o")
    expect(editor.locator("#rows tr").first).to_contain_text("5 of 6")
    press(editor, "e")
    expect(editor.locator("#exported")).to_contain_text("Exported to")
    assert Path("out/yolo/data.yaml").is_file()
    press(editor, "g z")
    expect(editor.locator("#progress-text")).to_have_text("0 of 12 reviewed")


def test_a_closed_tab_keeps_unfinished_edits(editor):
    shown, count = name(editor), editor.locator(BOXES).count()
    press(editor, "d")
    url, context = editor.url, editor.context
    editor.close()
    again = context.new_page()
    again.goto(url)
    expect(again.locator("#reason")).to_contain_text("unfinished edits")
    assert (name(again), again.locator(BOXES).count(), standing()) == (shown, count + 1, {})


def test_a_full_disk_is_told_and_the_change_waits(editor, monkeypatch):
    def full(path, _acts):
        raise OSError(errno.ENOSPC, "No space left on device", str(path))

    with monkeypatch.context() as patch:
        patch.setattr(folder, "append_acts", full)
        press(editor, "Enter")
        expect(editor.locator("#saving")).to_have_text("Not saved")
        expect(editor.locator("#notices")).to_contain_text("The disk is full")
    expect(editor.locator("#saving")).to_have_text("✓ Saved")
    assert len(standing()) == 1


def test_a_change_made_while_the_server_is_down_reaches_the_next(editor, serve):
    shown, port = name(editor), urlsplit(editor.url).port
    serve.stop()
    press(editor, "Enter")
    expect(editor.locator("#notices")).to_contain_text("is not running")
    again = editor.context.new_page()
    again.goto(serve(Review("out"), port))
    expect(again.locator("#progress-text")).to_have_text("1 of 12 reviewed")
    assert [image for image, _ in standing()] == [shown]


def test_a_rerun_and_moved_photos_are_told(editor, tagbox):
    expect(editor.locator("#learning")).to_have_text("Up to date")
    tagbox("annotate photos -o out")
    expect(editor.locator("#notices")).to_contain_text("Another run of tagbox")
    Path("photos").rename("moved")
    leave(editor)
    leave(editor, "s")
    expect(editor.locator("#cover")).to_contain_text("--images DIR")
    assert len(standing()) == 1


def test_names_stay_text(page, tagbox, truth, serve):
    markup = "<img src=x onerror=alert(1)> & 药"
    shutil.rmtree("photos/green")
    Path("photos/red").rename(f"photos/{markup}")
    tagbox("annotate photos -o out")
    page.goto(serve(Review("out")))
    expect(page.locator("#name")).to_contain_text(markup)
    for key, place in (("i", "#classes"), ("g", "#grid-classes"), ("o", "#rows")):
        press(page, key)
        expect(page.locator(place)).to_contain_text(markup)
    assert page.locator("img[src=x]").count() == 0
