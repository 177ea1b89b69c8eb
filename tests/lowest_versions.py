"""Prints pip constraints that hold each dependency to the lowest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).resolve().parents[1] / "pyproject.toml").read_text())["project"]
for group in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in group:
        if bounded := re.match(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", requirement):
            print(*bounded.groups(), sep="==")
