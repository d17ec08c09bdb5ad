"""Tags in, boxes out. Public names are imported when first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tagbox.annotator import Annotator as Annotator
    from tagbox.core.boxes import BoxedImage as BoxedImage
    from tagbox.core.boxes import Boxes as Boxes
    from tagbox.core.boxes import BoxSet as BoxSet
    from tagbox.data.dataset import Dataset as Dataset
    from tagbox.errors import InputError as InputError
    from tagbox.errors import TagboxError as TagboxError
    from tagbox.evaluation import Evaluation as Evaluation
    from tagbox.evaluation import evaluate as evaluate
    from tagbox.formats import read_boxes as read_boxes
    from tagbox.output.annotations import Annotations as Annotations
    from tagbox.partition import ContextPartitioner as ContextPartitioner
    from tagbox.review.review import Review as Review
    from tagbox.search.index import SearchIndex as SearchIndex

_HOMES = {
    "Annotations": "output.annotations",
    "Annotator": "annotator",
    "BoxSet": "core.boxes",
    "BoxedImage": "core.boxes",
    "Boxes": "core.boxes",
    "ContextPartitioner": "partition",
    "Dataset": "data.dataset",
    "Evaluation": "evaluation",
    "InputError": "errors",
    "Review": "review.review",
    "SearchIndex": "search.index",
    "TagboxError": "errors",
    "evaluate": "evaluation",
    "read_boxes": "formats",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("tagbox")
    if name not in _HOMES:
        raise AttributeError(f"module 'tagbox' has no attribute {name!r}")
    return getattr(import_module(f"tagbox.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
