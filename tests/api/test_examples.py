"""The example notebook, in a real kernel."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from support import ROOT

# The audit and the reference models would only add time.
QUICK = ("evaluation=quick", "workers=1")


def copy_the_tables():
    Path("docs").mkdir()
    for file in (ROOT / "docs").glob("*.csv"):
        shutil.copy(file, "docs")


@pytest.mark.slow
def test_the_notebook_runs_and_is_stored_without_outputs():
    notebook = nbformat.read(ROOT / "examples/features.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    for cell in cells:
        cell.source = cell.source.replace("basefit.run(", f"basefit.run(*{QUICK}, ")
    copy_the_tables()
    Path("examples").mkdir()
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": "examples"}}).execute()
    summary, chart, *_, slices, ranking = (cell.outputs[-1].data.get("text/html") for cell in cells)
    assert "linear predicts" in summary
    assert "<svg" in chart
    assert "north" in slices
    assert "derived" in ranking
