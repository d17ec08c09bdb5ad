import json
from pathlib import Path

import pytest
from patterns import pattern, write_pairs
from PIL import Image

ODD_NAME = "<b>é&.png"


@pytest.fixture(autouse=True)
def photos(blob_method):
    folder = write_pairs(Path("photos"))
    (folder / "1.png").rename(folder / ODD_NAME)
    Path("queries").mkdir()
    Image.fromarray(pattern(1)).save("queries/one.png")
    Image.new("RGB", (40, 30)).save("queries/blank.png")
    return folder


def test_index_then_search_as_text_and_json(tagbox):
    assert "Indexed 5 images" in tagbox("index photos -o photos.index").out
    lines = tagbox("search photos.index queries/one.png --top 2").out.splitlines()
    assert len(lines) == 3
    assert lines[1].endswith(ODD_NAME)
    results = json.loads(tagbox("search photos.index queries --json").out)
    assert results["blank.png"] == []
    assert results["one.png"][0] == {"image": ODD_NAME, "score": pytest.approx(float(lines[1].split()[1]), abs=1e-3)}


def test_the_page_keeps_names_as_text_and_survives_a_moved_image(tagbox, photos):
    tagbox("index photos -o photos.index")
    (photos / ODD_NAME).unlink()
    json.loads(tagbox("search photos.index queries --json -o out").out)
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;é&amp;.png" in page
    assert "<b>" not in page
    assert page.count("File not found") == page.count("No matches") == 1


def test_unreadable_queries_are_skipped_with_their_cause(tagbox):
    tagbox("index photos -o photos.index")
    Path("queries/cut.png").write_bytes(Path("queries/one.png").read_bytes()[:200])
    Path("queries/clip.mp4").write_bytes(b"frames")
    _, out, err = tagbox("search photos.index queries --json -o out")
    assert sorted(json.loads(out)) == ["blank.png", "one.png"]
    assert ("cut.png: damaged" in err, "clip.mp4: it is a video" in err) == (True, True)


def test_boxes_come_from_a_file(tagbox):
    image = {"id": 1, "file_name": "0.png", "width": 192, "height": 96}
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [0, 0, 96, 96]}
    coco = {"images": [image], "annotations": [box], "categories": [{"id": 1, "name": "thing"}]}
    Path("boxes.json").write_text(json.dumps(coco))
    assert "1 of them with boxes" in tagbox("index photos -o photos.index --boxes boxes.json").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("index photos -o photos/0.png", "not a tagbox index"),
        ("index photos -o queries", "not a tagbox index"),
        ("index missing -o photos.index", "does not exist"),
        ("index photos -o photos.index --boxes missing.json", "does not exist"),
        ("search missing.index queries", "no index file"),
        ("search queries/one.png queries", "not a tagbox index"),
    ],
)
def test_mistakes_are_explained(tagbox, line, message):
    assert message in tagbox(line, code=1).err
    assert not Path("photos.index").exists()
