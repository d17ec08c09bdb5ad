"""Reading what earlier releases stored. Each function gives the content of the next version of a format."""

import json
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np

from tagbox.core.archive import Archive
from tagbox.core.arrays import Arrays

Document = dict[str, Any]
"""Parsed JSON, which may hold arrays."""


def model_from_version_1(header: Document, archive: Archive) -> Document:
    """Version 1 had named arrays for each class and for all, and left the settings to the code of release 0.1.0."""
    shared = {name: archive.array(f"shared/{name}") for name in header["shared"]}
    classes = {
        str(label): {name: archive.array(f"{label}/{name}") for name in entry["arrays"]}
        for label, entry in enumerate(header["classes"])
        if entry["arrays"] is not None
    }
    parameters = {"shared": shared, "classes": classes}
    if convert := _CONVERTERS.get(header["method"]):
        parameters = convert(shared, classes)
    return header | {"labels": list(map(int, classes)), "parameters": parameters}


def _classic(shared: Arrays, classes: dict[str, Arrays]) -> Document:
    def model(own: Arrays) -> Document:
        return {
            "initial": own | {"colours": own, "margins": (own["stretch"] - 1) / 2},
            "windows": own | {"bias": float(own["bias"])},
            "refined": bool(own["refined"]),
            "baseline": own,
        }

    return {"describer": shared | {"vocabulary": shared}, "classes": {k: model(own) for k, own in classes.items()}}


def _pipeline(shared: Arrays, classes: dict[str, Arrays]) -> Document:
    settings, detectors = json.loads(files(__package__).joinpath("settings-0.1.0.json").read_bytes()), []
    for tiled, prefix in ((False, ""), (True, "zoomed ")):
        models = {
            k: _class_model(own, [int(j) for j in classes if j != k], settings)
            for k, own in classes.items()
            if own["zoomed"] == tiled
        }
        if models:
            encoder = _encoder(shared, prefix, classes) if "kinds" in shared else None
            detectors.append({"tiled": tiled, "encoder": encoder, "classes": models})
    return {"settings": settings, "detectors": detectors}


def _encoder(shared: Arrays, prefix: str, classes: dict[str, Arrays]) -> Document:
    stock = shared[f"{prefix}kinds"]
    names = np.zeros((max(map(int, classes)) + 1, stock.shape[1]), stock.dtype)
    names[list(map(int, classes))] = [own["query"] for own in classes.values()]
    axes = [shared[f"{prefix}axes {part}"] for part in range(3)]
    return {"queries": np.vstack([stock, names]), "mean": shared[f"{prefix}mean"], "axes": axes}


def _class_model(own: Arrays, rivals: list[int], settings: Document) -> Document:
    if "classifier" not in own:
        presence = own["presence" if own["presence"].any() else "evidence"]
        return own | {"presence": presence, "level": float(own["level"])}
    typical = dict(zip(("score", "crowding"), own["habits"].tolist(), strict=True))
    ranker = own | {
        "word_shares": own["words"],
        "cue_weights": own["cue weights"],
        "typical": typical,
        "rivals": rivals,
    }
    presence = own["latent" if own["latent"].any() else "classifier"]
    return own | {"presence": presence, "level": settings["regions"]["level"], "ranker": ranker}


_CONVERTERS: dict[str, Callable[[Arrays, dict[str, Arrays]], Document]] = {
    "accurate": _pipeline,
    "fast": _pipeline,
    "classic": _classic,
}
