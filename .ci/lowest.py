"""Prints pip constraints that hold each dependency at its lower bound."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["heif"]:
    sys.stdout.write(requirement.replace(">=", "==") + "\n")
