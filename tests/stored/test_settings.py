"""A setting that a stored model lacks would take today's default, and change the model's boxes with it."""

import json
from importlib.resources import files

import msgspec

from tagbox.pipeline.settings import Settings


def names(settings, prefix=""):
    if not isinstance(settings, dict):
        return {prefix}
    return {name for key, value in settings.items() for name in names(value, f"{prefix}.{key}")}


def test_models_of_version_1_have_a_value_for_every_setting():
    stored = json.loads(files("tagbox.output").joinpath("settings-0.1.0.json").read_bytes())
    assert names(stored) == names(msgspec.to_builtins(Settings()))
