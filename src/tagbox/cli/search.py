"""`tagbox index` and `tagbox search`."""

import json
from pathlib import Path
from typing import Annotated

import typer

OUTPUT_KIND = "search results"
PAGE = "report.html"


def index(
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help="The folder of images to index.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="INDEX", help="The index file to write.")],
    boxes: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An output folder or annotation file. Sure boxes keep the background out."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The seed of the vocabulary.")] = 0,
) -> None:
    """Index images for search by example."""
    from tagbox.cli.console import out, plural
    from tagbox.search.index import SearchIndex
    from tagbox.search.index_file import check_target

    check_target(output)
    built = SearchIndex.build(images, boxes, random_state=seed)
    built.save(output)
    inside = f", {built.boxed:,} of them with boxes" if built.boxed else ""
    out.print(f"Indexed {plural(len(built), 'image')}{inside}: {output}")


def search(
    index: Annotated[Path, typer.Argument(metavar="INDEX", help="A file that `tagbox index` wrote.")],
    query: Annotated[Path, typer.Argument(metavar="QUERY", help="An image, or a folder of them.")],
    top: Annotated[int, typer.Option(min=1, metavar="N", help="The most matches for each query.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help='Print {query: [{"image", "score"}, ...]}.')] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="A folder for a page of thumbnails.")
    ] = None,
) -> None:
    """Rank the indexed images by their likeness to a query image."""
    from tagbox.cli.console import err, out
    from tagbox.data.sources import image_sources
    from tagbox.output.folder import check_output, staged_output
    from tagbox.report.search import write_search_page
    from tagbox.search.index import SearchIndex

    if output:
        check_output(output, OUTPUT_KIND, inputs=[index, query])
    loaded, queries = SearchIndex.load(index), image_sources(query)
    results = loaded.search_many(queries, top)
    if output:
        with staged_output(output, OUTPUT_KIND) as staged:
            write_search_page(staged / PAGE, loaded, queries, results)
        err.print(f"Open {output / PAGE} to see the matches.")
    if as_json:
        typer.echo(
            json.dumps({name: [match._asdict() for match in found] for name, found in results.items()}, indent=1)
        )
    else:
        for name, found in results.items():
            lines = [f"{rank:4}  {match.score:.3f}  {match.image}" for rank, match in enumerate(found, 1)]
            out.print("\n".join([name, *(lines or ["   No matches."])]))
