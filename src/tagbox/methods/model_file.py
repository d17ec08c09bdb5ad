"""`model.tagbox`: a zip of `model.json` and `.npy` arrays. Nothing in it is pickled."""

import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tagbox.data.arrays import Arrays
from tagbox.data.files import atomic_path
from tagbox.data.findings import ClassFindings
from tagbox.errors import InputError

VERSION = 1
"""Raise it when the layout or the meaning of a method's arrays changes, and go on reading every earlier version."""
MOST_BYTES = 2_000_000_000
_HEADER = "model.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError, RuntimeError, OSError)


@dataclass(frozen=True, eq=False)
class Model:
    """What `predict` needs.

    Attributes:
        arrays: The method's arrays for each class; None for a class that had too few images to be trained.
    """

    method: str
    classes: Sequence[ClassFindings]
    arrays: Sequence[Arrays | None]
    shared: Arrays


def write_model(model: Model, path: Path) -> None:
    """Write the file in one step. The same model gives the same bytes."""
    classes = [
        {
            **{key: getattr(item, key) for key in ("name", "unresolved", "auc", "threshold", "negatives")},
            "arrays": None if arrays is None else list(arrays),
        }
        for item, arrays in zip(model.classes, model.arrays, strict=True)
    ]
    header = {"format": "tagbox model", "version": VERSION, "method": model.method}
    with atomic_path(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        content = json.dumps(header | {"classes": classes, "shared": list(model.shared)}, indent=1)
        archive.writestr(zipfile.ZipInfo(_HEADER), content)
        for group, arrays in [("shared", model.shared), *enumerate(model.arrays)]:
            for name, array in (arrays or {}).items():
                with archive.open(zipfile.ZipInfo(f"{group}/{name}.npy"), "w") as member:
                    np.save(member, array, allow_pickle=False)


def read_model(path: Path) -> Model:
    """Read a model, or raise `InputError` if it is missing, damaged or of a newer version."""
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. `tagbox annotate -o OUT` writes OUT/model.tagbox.")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                    raise InputError(f"{path} unpacks to more than {MOST_BYTES // 10**9} GB, too much for a model.")
                header = json.loads(archive.read(_HEADER))
                if header["version"] > VERSION:
                    raise InputError(f"{path} was made by a newer tagbox (model version {header['version']}). Upgrade.")
                return _parse(header, archive)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{path} is damaged or is not a tagbox model. Copy it again, or run `tagbox annotate` to make it anew."
            ) from error


def _parse(header: dict[str, Any], archive: zipfile.ZipFile) -> Model:
    def load(group: str | int, names: list[str]) -> Arrays:
        return {name: np.load(io.BytesIO(archive.read(f"{group}/{name}.npy")), allow_pickle=False) for name in names}

    entries = header["classes"]
    classes = [
        ClassFindings(
            str(entry["name"]),
            entry["unresolved"],
            None if entry["auc"] is None else float(entry["auc"]),
            None if entry["unresolved"] else float(entry["threshold"]),
            int(entry["negatives"]),
        )
        for entry in entries
    ]
    arrays = [None if entry["arrays"] is None else load(label, entry["arrays"]) for label, entry in enumerate(entries)]
    return Model(str(header["method"]), classes, arrays, load("shared", header["shared"]))
