"""`tagbox annotate` and `tagbox predict`."""

from pathlib import Path
from typing import Annotated

import typer

from tagbox.cli.options import Device, Formats, Method, Output, Ray, Seed


def annotate(
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="A folder of photos, or of class subfolders.")],
    output: Output,
    background: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Photos that show none of the classes. May be repeated.")
    ] = None,
    unsorted: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Photos that may show any class or none, to predict. May be repeated."),
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="NAME", help="The one class that all of IMAGES shows.")] = None,
    tags: Annotated[Path | None, typer.Option(metavar="TABLE", help="A CSV, TSV or xlsx of images and tags.")] = None,
    image_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column of images in TABLE.")] = None,
    tag_column: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The column of tags in TABLE. May be repeated.")
    ] = None,
    prompt: Annotated[
        list[str] | None, typer.Option(metavar="CLASS=TEXT", help="Your words for what to box. May be repeated.")
    ] = None,
    boxes: Annotated[
        list[Path] | None,
        typer.Option(metavar="KNOWN", help="Boxes that you drew or corrected, to add to OUT's. May be repeated."),
    ] = None,
    method: Method = "accurate",
    rounds: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The most rounds of latent learning; 0 for none.")
    ] = None,
    seed: Seed = 0,
    sample: Annotated[int | None, typer.Option(metavar="N", min=2, help="Preview on N images a class.")] = None,
    formats: Formats = None,
    device: Device = "auto",
    ray: Ray = None,
) -> None:
    """Box the objects in tagged photos."""
    from tagbox.annotator import Annotator
    from tagbox.cli.printing import print_batches, print_dataset, print_outcome
    from tagbox.data.dataset import Dataset
    from tagbox.output.annotations import ANNOTATIONS, check_preview
    from tagbox.output.folder import check_output
    from tagbox.output.history import boxed_unsorted
    from tagbox.runner.prompts import parse_prompts

    _check_formats(formats)
    check_output(output, ANNOTATIONS, inputs=[images, *(background or ()), *(unsorted or ())])
    check_preview(output, bool(sample))
    dataset = Dataset.from_folder(
        images,
        background=background,
        unsorted=unsorted,
        label=label,
        tags=tags,
        image_column=image_column,
        tag_column=tag_column,
        exclude=[output],
    )
    if sample:
        dataset = dataset.sample(sample, seed, keep=boxed_unsorted(dataset, boxes or (), output))
    print_dataset(dataset)
    prompts = parse_prompts(prompt or (), dataset.classes)
    annotator = Annotator(method, prompts=prompts, rounds=rounds, random_state=seed, device=device, ray=ray)
    annotations = annotator.fit(dataset, boxes, output=output).annotations_
    files = {"tags": str(tags) if tags else None, "boxes": ", ".join(map(str, boxes)) if boxes else None}
    annotations = annotations.save(output, formats or (), settings={"label": label, "sample": sample, **files})
    print_batches(annotator.batches_, annotations.findings)
    print_outcome(annotations.findings, output)


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model.tagbox that `annotate` wrote.")],
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="A folder of untagged photos, or one photo.")],
    output: Output,
    false_alarms: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="How many of the photos without a class may get its box. By default 0.015."),
    ] = None,
    formats: Formats = None,
    device: Device = "auto",
    ray: Ray = None,
) -> None:
    """Box the learned classes in new, untagged photos."""
    from tagbox.annotator import Annotator
    from tagbox.cli.printing import print_outcome
    from tagbox.output.annotations import PREDICTIONS
    from tagbox.output.folder import check_output

    _check_formats(formats)
    annotator = Annotator.load(model, device=device, ray=ray)
    check_output(output, PREDICTIONS, inputs=[images])
    annotations = annotator.predict(images, exclude=[output], false_alarms=false_alarms)
    print_outcome(annotations.save(output, formats or (), settings={"model": str(model)}).findings, output)


def _check_formats(formats: list[str] | None) -> None:
    from tagbox.formats.writing import check_format

    for name in formats or ():
        check_format(name)
