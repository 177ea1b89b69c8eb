"""An empty `dataset.drop` brings back the columns that a config file drops."""

from pathlib import Path

import pytest
from support import checks, quick, table

from basefit.config.words import merge_overrides

FILES = {
    "experiment=study": ("experiments/study.yaml", "dataset: {drop: [Made, b]}\n"),
    "dataset=mine": ("conf/dataset/mine.yaml", "drop: [Made, b]\n"),
}


def run(choice, *overrides):
    name, text = FILES[choice]
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return quick(table("regression", rows=80).eval("made = y * 2").eval("twice = y * 3"), choice, *overrides)


@pytest.mark.parametrize("choice", FILES)
def test_a_quick_run_names_the_columns_that_came_back(choice):
    findings = run(choice, "dataset.drop=[]").result["findings"]
    (found,) = [finding for finding in findings if finding["check"] == "drop_overridden"]
    assert (found["level"], found["columns"]) == ("warning", ["made", "b"])
    assert found["fix"] == ["dataset.drop=[made,b]"]


@pytest.mark.parametrize(
    "overrides", [("dataset.drop=[c,B,made]",), ("dataset.drop=[b]", "dataset.trusted=[made]")]
)
def test_an_override_that_keeps_or_trusts_them_all_is_quiet(overrides):
    assert "drop_overridden" not in checks(run("experiment=study", *overrides))


@pytest.mark.slow
def test_the_fix_of_another_leak_keeps_what_the_file_drops():
    findings = run("experiment=study", "evaluation=standard").result["findings"]
    fix = merge_overrides((), [word for finding in findings for word in finding["fix"]])
    assert fix == ["dataset.drop=[made,b,twice]"]
