import json

import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from tagbox.cli.evaluate import evaluate
from tagbox.core.boxes import BoxedImage, Boxes, BoxSet
from tagbox.data.images import ImageSource
from tagbox.errors import InputError
from tagbox.evaluation import evaluate as score
from tagbox.formats import FORMATS, write_format
from tagbox.report.curves import plot_runs

CLASSES = ("[b]$x^$", "_dog")


def two_images(right):
    boxes = [Boxes([[10, 10, 30, 30]], [0], [0.9]), Boxes([[10, 10, right, 30]], [1], [0.8])]
    return BoxSet(CLASSES, tuple(BoxedImage(f"{n}/a b.tif", (60, 40), boxes[n]) for n in range(2)))


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets")
    sources = {image.name: ImageSource(image.name, Image.new("RGB", (60, 40))) for image in two_images(30).images}
    for name in FORMATS[:5]:
        write_format(name, two_images(15), sources, folder / "predicted" / name)
        write_format(name, two_images(30), sources, folder / "truth" / name)
    return folder


def run(*arguments):
    app = typer.Typer()
    app.command()(evaluate)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("predicted", FORMATS[:5])
@pytest.mark.parametrize("truth", FORMATS[:5])
def test_any_two_formats_give_the_same_figures(sets, predicted, truth):
    figures = json.loads(run(sets / "predicted" / predicted, sets / "truth" / truth, "--json"))["mean"]
    assert figures == pytest.approx(dict.fromkeys(figures, 0.5) | {"overlap": 0.625, "false": 0})


def test_the_table_and_the_plot(sets, tmp_path):
    rows = [
        line.split()
        for line in run(sets / "predicted/coco", sets / "truth/coco", "--plot", tmp_path / "a.png").splitlines()
    ]
    assert [CLASSES[0], "1", *["100.0"] * 6, "0.00", "0"] in rows
    assert ["mean", "2", *["50.0"] * 5, "62.5", "0.00", "50"] in rows
    with Image.open(tmp_path / "a.png") as image:
        assert image.width > 800


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_plot_replaces_only_an_earlier_plot(tmp_path, suffix):
    runs, path = {"run": score(two_images(15), two_images(30))}, tmp_path / f"a{suffix}"
    plot_runs(runs, path)
    plot_runs(runs, path)
    path.write_bytes(b"a photo")
    with pytest.raises(InputError, match="left as it is"):
        plot_runs(runs, path)
    assert path.read_bytes() == b"a photo"
