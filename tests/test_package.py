"""The wheel, unpacked and run outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support import ROOT


@pytest.mark.slow
def test_the_wheel_does_the_main_job():
    here = Path.cwd()
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", here], cwd=ROOT, check=True
    )
    zipfile.ZipFile(next(here.glob("*.whl"))).extractall("site")
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/stump.yaml").write_text(
        "defaults: [tree, _self_]\nname: stump\nparams: {max_depth: 1}\n"
    )
    script = """
import basefit, basefit.config.options as options
from basefit.cli.main import main
assert "site" in options.shipped_root().parts[-3:]
assert main(["run", "-m", "experiment=deep_tree", "model=linear,stump", "splitter=holdout"]) == 0
assert main(["compare", "latest"]) == main(["report", "latest"]) == 0
assert main(["test", "latest", "--json"]) == 0
"""
    environment = os.environ | {"PYTHONPATH": str(here / "site")}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    opened = json.loads(done.stdout.splitlines()[-1])
    assert (opened["model"], opened["test_looks"]) == ("linear", 1)
    assert Path(opened["run"], "report.html").exists()
