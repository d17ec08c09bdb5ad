"""The methods by name, and a trained model of any of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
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
        false_alarms: The share that the thresholds were moved to, if they were.
    """

    method: str
    classes: Sequence[ClassFindings]
    labels: Sequence[int]
    parameters: Any
    false_alarms: float | None = None

    def allowing(self, false_alarms: float | None) -> Model:
        """The model whose thresholds let this share of the absent classes pass. None keeps them."""
        if false_alarms is None:
            return self
        if not isinstance(false_alarms, Real) or not 0 <= false_alarms < 1:
            raise InputError(
                f"The share of false alarms must be at least 0 and below 1, such as 0.05 for 5%; not {false_alarms!r}."
            )
        if any(item.threshold is not None and item.scores is None and not item.by_box_score for item in self.classes):
            raise InputError(
                "This model is from an earlier release and holds no held-out scores, so its false alarms cannot be "
                "set. Leave out --false-alarms, or run `tagbox annotate` again to make a new model."
            )
        share = float(false_alarms)
        return replace(self, classes=[item.allowing(share) for item in self.classes], false_alarms=share)
