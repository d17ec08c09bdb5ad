"""The methods by name, and a trained model of any of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from tagbox.errors import InputError
from tagbox.runner.findings import ClassFindings

METHODS = {
    "accurate": "tagbox.pipeline.method:Accurate",
    "fast": "tagbox.pipeline.method:Fast",
    "classic": "tagbox.classic.method:Classic",
}
"""Each method's class, imported when it is first used."""
WITH_NETWORKS = ("accurate", "fast")
"""These take a device and settings. The others run on the CPU, whatever the device."""


def method_class(name: str) -> Any:
    """The class that implements `Method` under a name."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return resolve_name(METHODS[name])


@dataclass(frozen=True, eq=False)
class Model:
    """What `predict` needs.

    Attributes:
        labels: The classes that had enough images to be trained.
        parameters: The method's own model, of its `model_type`.
    """

    method: str
    classes: Sequence[ClassFindings]
    labels: Sequence[int]
    parameters: Any
