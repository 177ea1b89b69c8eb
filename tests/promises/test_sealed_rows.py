"""No step before the test is handed a sealed row, and a file's sealed rows never change."""

import hashlib

import numpy as np
import pandas as pd
import pytest
from support import prepared, quick, table

from basefit.data.samples import Samples

DAYS = pd.date_range("2024-01-01", periods=120).astype(str)
WAYS = {
    "random": (),
    "groups": ("dataset.group=shop",),
    "latest": ("dataset.time=day",),
    "hash": ("dataset.id=id", "splitter.test.method=hash"),
}


def shops(task="binary"):
    """Made by arithmetic, so that no release of a library changes it."""
    n = np.arange(120)
    y = {"binary": n * n % 7 // 4, "regression": n * n % 101 / 4}[task]
    return pd.DataFrame({"id": [f"c{i}" for i in n], "shop": [f"s{i % 23}" for i in n], "day": DAYS}).assign(
        x=n * 37 % 113 / 8, y=y
    )


def digest(rows):
    return hashlib.sha256(str(sorted(rows.tolist())).encode()).hexdigest()[:8]


# What commit a07ffaf sealed. Never regenerate these.
SEALED = {
    ("binary", "random"): "f83d9c8b",
    ("regression", "random"): "6935e79c",
    ("binary", "groups"): "8cb7461d",
    ("regression", "groups"): "8cb7461d",
    ("binary", "latest"): "f194558e",
    ("binary", "hash"): "bdd3e14e",
}


@pytest.mark.slow
@pytest.mark.parametrize(("task", "way"), SEALED)
def test_a_file_has_the_same_sealed_rows_in_every_release_and_under_any_run_seed(task, way):
    for other in ((), ("seed=5", "splitter.folds=3", "model=tree", "dataset.drop=[x]", "workers=2")):
        frame = shops(task).assign(z=np.arange(120) % 5)
        assert digest(prepared(frame, "target.column=y", *WAYS[way], *other).split.test) == SEALED[task, way]


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_sealed_values_have_no_say_in_types_levels_or_segments(way):
    frame = shops().assign(size=(np.arange(120) % 9).astype(str), same="one", area=["north", "south"] * 60)
    words = ("target.column=y", "dataset.segment=area", *WAYS[way])
    clean, spoilt = prepared(frame, *words), frame.copy()
    spoilt.loc[clean.split.test, ["size", "same", "area"]] = "junk"
    spoilt.loc[clean.split.test, "x"] = 1e12
    task = prepared(spoilt, *words).setup.task
    assert task.schema.to_json() == clean.setup.task.schema.to_json()
    pd.testing.assert_frame_equal(task.heads[0].samples.X, clean.setup.task.heads[0].samples.X)
    assert not set(clean.split.test) & {*task.heads[0].samples.row, *task.spare.index}


@pytest.mark.slow
def test_no_fit_audit_search_or_refit_is_handed_a_sealed_row(monkeypatch):
    seen, build = set(), Samples.__init__

    def spy(self, **fields):
        seen.update(fields["row"].tolist())
        build(self, **fields)

    monkeypatch.setattr(Samples, "__init__", spy)
    monkeypatch.setattr("basefit.report.run.write_run_report", lambda *arguments: None)
    frame = table(rows=120)
    search = ("tuning=optuna", "tuning.trials=2", "splitter.folds=2")
    run = quick(frame, "evaluation=standard", "evaluation.predictor=refit", *search)
    (run.path / "models.pkl").unlink()
    with pytest.warns(UserWarning, match="refitted"):
        run.predict(frame)
    assert seen == set(np.flatnonzero(run.splits.fold_0 != "test")) != set(frame.index)
