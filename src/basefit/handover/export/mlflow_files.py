"""The files that make an export an MLflow model."""

import json
from pathlib import Path
from typing import Any

import yaml

from basefit.handover.export.manifest import (
    REQUIREMENTS,
)
from basefit.runs.files import write_text
from basefit.runs.versions import versions

# What `params` may hold in MLflow's `predict`, with each one's type and default.
MLFLOW_PARAMS = (("proba", "boolean", False), ("interval", "double", 0.0), ("reasons", "long", 0))


def write_mlflow_files(draft: Path) -> None:
    """Writes `MLmodel` and `python_env.yaml`.

    The signature names no inputs, since MLflow would cast or refuse cells that basefit reads itself.
    """
    python = versions()["python"]
    params = [
        {"name": name, "type": kind, "default": value, "shape": None} for name, kind, value in MLFLOW_PARAMS
    ]
    flavor = {
        "loader_module": "basefit.api.pyfunc",
        "python_version": python,
        "env": {"virtualenv": "python_env.yaml"},
    }
    files: dict[str, Any] = {
        "MLmodel": {
            "flavors": {"python_function": flavor},
            "signature": {"inputs": None, "outputs": None, "params": json.dumps(params)},
        },
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": [f"-r {REQUIREMENTS}"],
        },
    }
    for name, content in files.items():
        write_text(draft / name, yaml.safe_dump(content))
