"""A new feature takes one folder and one line of `pipeline/features.py`."""

import importlib
import sys
from pathlib import Path

import pytest
from support import quick, table

import basefit
from basefit import extensions
from basefit.runs.folder import RunFolder
from basefit.runs.part import FEATURE_FIELDS
from basefit.runs.stage import STAGES
from basefit.views.section import SECTIONS
from basefit.views.shared import shared_folder

FEATURE = {
    "__init__.py": "",
    "result.py": """
from basefit.runs.part import ResultField

FOLD_ROWS = ResultField("fold_rows", tuple[int, ...])
FIELDS = (FOLD_ROWS,)
""",
    "stages.py": """
from basefit.fold_sizes.result import FOLD_ROWS
from basefit.runs.stage import Contribution, ScoredRun, Stage

def count_rows(run):
    return Contribution({FOLD_ROWS: tuple(fold.val_rows for fold in run.result.folds)})

STAGES = (Stage("fold sizes", ScoredRun, count_rows),)
""",
    "section.py": """
from basefit.fold_sizes.result import FOLD_ROWS
from basefit.views.chart import chart
from basefit.views.section import Line, Section

class FoldSizes(Section):
    title = "How large the folds are"

    def lines(self, result, full):
        if rows := result[FOLD_ROWS]:
            yield Line("Sizes", f"the largest fold has {max(rows)} rows")

    def charts(self, result):
        if rows := result[FOLD_ROWS]:
            yield chart("Fold sizes", "The val rows.", lambda axes: axes.plot(rows), "fold", "rows")

SECTIONS = (FoldSizes(),)
""",
}


def forget_entries():
    for point in (FEATURE_FIELDS, STAGES, SECTIONS):
        vars(point).pop("entries", None)


@pytest.fixture
def new_feature(tmp_path, monkeypatch):
    folder = tmp_path / "features" / "fold_sizes"
    folder.mkdir(parents=True)
    for name, source in FEATURE.items():
        (folder / name).write_text(source)
    monkeypatch.setattr(basefit, "__path__", [*basefit.__path__, str(folder.parent)])
    monkeypatch.setattr(extensions, "_packages", [*extensions._packages, "fold_sizes"])
    importlib.invalidate_caches()
    forget_entries()
    yield
    forget_entries()
    for name in [name for name in sys.modules if name.startswith("basefit.fold_sizes")]:
        del sys.modules[name]


@pytest.mark.slow
@pytest.mark.usefixtures("new_feature")
def test_a_new_features_field_sentence_and_chart_reach_every_output(cli):
    run = quick(table(), "splitter=kfold")
    rows = [fold["val_rows"] for fold in run.result["folds"]]
    assert run.result["fold_rows"] == rows

    cli("report", "-o", "out.html")
    report = Path("out.html").read_text()
    for output in (cli("show").text, report, run._repr_html_()):
        assert f"the largest fold has {max(rows)} rows" in output
    assert "<h2>How large the folds are</h2>" in report and 'aria-label="Fold sizes"' in report
    assert list(run.charts["fold_sizes"].figure().axes[0].lines[0].get_ydata()) == rows


@pytest.mark.usefixtures("new_feature")
def test_a_field_is_shared_only_if_its_section_clears_it(monkeypatch):
    folder = RunFolder(quick(table(), "splitter=holdout").path)
    assert "fold_rows" in folder.result and "fold_rows" not in shared_folder(folder).result
    assert "diagnosis" in shared_folder(folder).result

    feature = importlib.import_module("basefit.fold_sizes.section")
    monkeypatch.setattr(feature.FoldSizes, "shareable", (feature.FOLD_ROWS,))
    assert shared_folder(folder).result["fold_rows"] == folder.result["fold_rows"]
