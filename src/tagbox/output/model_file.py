"""`model.tagbox`: an archive whose `model.json` holds the typed model, with the name of a member for each array."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tagbox.core.archive import has_member, reading_archive, write_archive
from tagbox.core.arrays import Arrays
from tagbox.errors import InputError
from tagbox.learning.thresholds import PresenceScores
from tagbox.output.migrations import model_from_version_1
from tagbox.runner.findings import ClassFindings
from tagbox.runner.model import Model, method_class

VERSION = 2
"""Raise it when a field of a model or of its settings is added or changes meaning, and add a migration."""
MOST_BYTES = 2_000_000_000
_HEADER = "model.json"


@dataclass(frozen=True)
class _StoredClass:
    """The part of `ClassFindings` that `predict` needs."""

    name: str
    unresolved: str | None
    auc: float | None
    threshold: float | None
    negatives: int
    absent_below: float | None = None
    scores: PresenceScores | None = None
    misses: float | None = None
    by_box_score: bool = False


def _stored(item: ClassFindings) -> _StoredClass:
    return _StoredClass(*(getattr(item, field.name) for field in fields(_StoredClass)))


def write_model(model: Model, path: Path) -> None:
    """Write the file in one step. The same model gives the same bytes. Only an earlier model is replaced."""
    if path.exists() and not has_member(path, _HEADER):
        raise InputError(f"{path} exists and is not a tagbox model. Choose another name, such as model.tagbox.")
    arrays: Arrays = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := str(len(arrays))] = value
        return name

    header = {
        "format": "tagbox model",
        "version": VERSION,
        "method": model.method,
        "classes": msgspec.to_builtins([_stored(item) for item in model.classes], enc_hook=encode),
        "labels": model.labels,
        "parameters": msgspec.to_builtins(model.parameters, enc_hook=encode, str_keys=True),
    }
    write_archive(path, arrays, {_HEADER: json.dumps(header, indent=1)})


def read_model(path: Path) -> Model:
    """Read a model, or raise `InputError` if it is missing, damaged or of a newer version."""
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. `tagbox annotate -o OUT` writes OUT/model.tagbox.")
    damaged = f"{path} is damaged or is not a tagbox model. Copy it again, or run `tagbox annotate` to make it anew."
    with reading_archive(path, damaged) as archive:
        if archive.unpacked_size > MOST_BYTES:
            raise InputError(f"{path} unpacks to more than {MOST_BYTES // 10**9} GB, too much for a model.")
        header = json.loads(archive.text(_HEADER))
        if header["version"] > VERSION:
            raise InputError(f"{path} was made by a newer tagbox (model version {header['version']}). Upgrade.")
        if header["version"] == 1:
            header = model_from_version_1(header, archive)

        def decode(_type: type, value: Any) -> Any:
            return value if isinstance(value, np.ndarray) else archive.array(value)

        kind = method_class(header["method"]).model_type
        stored = msgspec.convert(header["classes"], list[_StoredClass], dec_hook=decode)
        classes = [ClassFindings(**vars(item)) for item in stored]
        parameters = msgspec.convert(header["parameters"], kind, dec_hook=decode, str_keys=True)
        return Model(header["method"], classes, msgspec.convert(header["labels"], list[int]), parameters)
