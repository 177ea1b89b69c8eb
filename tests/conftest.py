import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["COLUMNS"] = "80"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test starts in an empty folder, so that its outputs are its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process."""
    from support import Outcome

    from basefit.cli.main import main

    def call(*words):
        capsys.readouterr()
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def real_table():
    """The path of a real table by name; skips the test where there are none."""

    def find(name):
        if not os.environ.get("BASEFIT_DATA"):
            pytest.skip("BASEFIT_DATA is not set")
        return next(Path(os.environ["BASEFIT_DATA"]).glob(f"{name}.csv*"))

    return find
