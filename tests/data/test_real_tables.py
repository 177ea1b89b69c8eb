import json
import os
from pathlib import Path

import pytest
from support import quick

from basefit.config.words import override

MANIFEST = Path(os.environ.get("BASEFIT_DATA", "no data"), "manifest.json")
TABLES = json.loads(MANIFEST.read_text()) if MANIFEST.exists() else []


@pytest.mark.slow
@pytest.mark.parametrize("entry", TABLES, ids=lambda entry: entry["name"])
def test_a_table_runs_with_its_path_and_target(entry):
    told = [
        override(f"dataset.{k}", v) for k, v in entry["read_options"].items() if k in ("encoding", "names")
    ]
    source = (f"dataset.path={MANIFEST.with_name(entry['file'])}", override("target.column", entry["target"]))
    result = quick(None, *source, *told, "splitter=holdout", "model=tree", "model.params.max_depth=3").result
    assert entry["rows"] - 1 <= result["rows"]["total"] <= entry["rows"]
    assert len(result["features"]["used"]) + len(result["features"]["excluded"]) == entry["columns"] - 1
