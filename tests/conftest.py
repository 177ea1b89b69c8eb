import os
from pathlib import Path

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder, so that its outputs are its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real_table():
    """The path of a real table by name; skips the test where there are none."""

    def find(name):
        if not os.environ.get("BASEFIT_DATA"):
            pytest.skip("BASEFIT_DATA is not set")
        return next(Path(os.environ["BASEFIT_DATA"]).glob(f"{name}.csv*"))

    return find
