"""`tagbox partition`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from tagbox.cli.options import Device, Output


def partition(
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="The folder of images to split.")],
    contexts: Annotated[
        list[Path],
        typer.Option(
            "--context", metavar="DIR", help="Images to separate the parts from. Repeat it to compare splits."
        ),
    ],
    output: Output,
    parts: Annotated[int, typer.Option(min=2, metavar="K", help="The number of parts.")] = 2,
    kernel: Annotated[
        Literal["diffusion", "linear", "rbf"],
        typer.Option(help="diffusion finds distinct groups, even small ones; rbf follows the context more."),
    ] = "diffusion",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The seed of the restarts.")] = 0,
    device: Device = "auto",
) -> None:
    """Split one class of images into the parts that stand out best from other images."""
    from tagbox.cli.console import out, plural
    from tagbox.data.sources import existing_folder, image_sources
    from tagbox.errors import InputError
    from tagbox.output.folder import check_output
    from tagbox.output.partition import OUTPUT_KIND, PAGE, write_partition
    from tagbox.partition import ContextPartitioner
    from tagbox.partition.images import partition_images

    root, folders = existing_folder(images), list(dict.fromkeys(map(existing_folder, contexts)))
    if root in folders:
        raise InputError(f"{images} is both the images and their context. Give a folder of other images as --context.")
    check_output(output, OUTPUT_KIND, inputs=[root, *folders])
    shared = os.path.commonpath([folder.parent for folder in folders])
    named = {folder.relative_to(shared).as_posix(): image_sources(folder, exclude=[root]) for folder in folders}
    partitioner = ContextPartitioner(parts, kernel=kernel, random_state=seed)
    result = partition_images(image_sources(root, exclude=folders), named, partitioner, device)
    write_partition(result, output)
    for split in result.splits:
        sizes = ", ".join(f"{len(members):,}" for members in split.parts().values())
        out.print(f"Against {split.context} ({plural(split.context_size, 'image')}): parts of {sizes}")
        out.print(f"  {output / split.table}")
    out.print(f"Open {output / PAGE} to see the parts.")
