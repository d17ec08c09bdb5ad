"""Pascal VOC: an XML file an image, with whole pixels counted from 1 and both ends included."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from tagbox.core.boxes import BoxedImage, BoxSet
from tagbox.data.suffixes import split_suffix
from tagbox.formats import markup
from tagbox.formats.layout import pair_files
from tagbox.formats.records import Entry, Record, assemble, parsing, records

_SIDES = ("xmin", "ymin", "xmax", "ymax")


def write_voc(boxes: BoxSet, in_val: Sequence[bool], folder: Path) -> None:
    """Write `Annotations/`, the lists in `ImageSets/Main/` and the class names."""
    stems = [split_suffix(image.name)[0] for image in boxes.images]
    (folder / "Annotations").mkdir()
    for image, stem in zip(boxes.images, stems, strict=True):
        markup.save(_document(image, boxes.classes), folder / "Annotations" / f"{stem}.xml")
    (lists := folder / "ImageSets" / "Main").mkdir(parents=True)
    for name, side in (("train", False), ("val", True)):
        if listed := [stem for stem, held in zip(stems, in_val, strict=True) if held == side]:
            (lists / f"{name}.txt").write_text("".join(f"{stem}\n" for stem in listed), encoding="utf-8")
    (folder / "labelmap.txt").write_text("".join(f"{name}:::\n" for name in boxes.classes), encoding="utf-8")


def parse_voc(roots: Mapping[Path, Element], files: Sequence[Path], folder: Path) -> BoxSet:
    """Read XML files among `files`. Each is named by its own path, since `<filename>` goes stale on renaming."""
    entries = []
    for name, _, file in pair_files(list(roots), files, folder):
        if file:
            with parsing(file, "Pascal VOC"):
                if roots[file].tag != "annotation":
                    raise ValueError("it holds no <annotation>")
                entries.append(_entry(roots[file], *split_suffix(name)))
    with parsing(folder, "Pascal VOC"):
        return assemble(entries)


def _document(image: BoxedImage, classes: Sequence[str]) -> Element:
    root, (width, height) = Element("annotation"), image.size_wh
    markup.fill(root, folder="JPEGImages", filename=image.name)
    markup.add(root, "size", width=width, height=height, depth=3)
    markup.fill(root, segmented=0)
    for record in records(image, classes):
        x0, y0, x1, y1 = map(round, record.xyxy)
        xmin, ymin = min(x0 + 1, width), min(y0 + 1, height)
        sides = xmin, ymin, max(x1, xmin), max(y1, ymin)
        cut = xmin == 1 or ymin == 1 or x1 == width or y1 == height
        item = markup.add(root, "object", name=record.label, pose="Unspecified", truncated=int(cut))
        markup.fill(item, difficult=int(record.ignored), score=round(record.score, 6), source=record.source)
        markup.add(item, "bndbox", **dict(zip(_SIDES, sides, strict=True)))
    return root


def _entry(root: Element, stem: str, suffix: str) -> Entry:
    width, height = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
    entry = Entry(stem + (suffix or split_suffix((root.findtext("filename") or "").strip())[1]), (width, height))
    entry.submitted = root.get("verified") == "yes"  # labelImg's mark.
    for item in root.findall("object"):
        xmin, ymin, xmax, ymax = (float(markup.text(item, f"bndbox/{side}")) for side in _SIDES)
        difficult = (item.findtext("difficult") or "").strip().lower() in ("1", "true")
        xyxy = [max(xmin - 1, 0), max(ymin - 1, 0), xmax, ymax]
        score, corrected = float(item.findtext("score") or 1), item.findtext("source") == "manual"
        entry.records.append(Record(markup.text(item, "name"), xyxy, score, difficult, corrected=corrected))
    return entry
