"""A feature's adjuster is learned inside each fold, and reaches new rows, through the interface alone."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from support import setup_of, table

from basefit.evaluation.adjustments import ADJUSTERS, Adjuster, Adjustment
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.final_models import final_models
from basefit.models.scales import Rescaled


@dataclass(frozen=True)
class Shift(Adjustment):
    by: float
    rows: frozenset

    def adjust(self, predictions):
        return replace(predictions, values=predictions.values + self.by)

    def adjust_model(self, model, outcome):
        return Shifted(model, self.by, 1.0)


class Shifted(Rescaled):
    @property
    def unadjusted(self):
        return self.inner


class ShiftAdjuster(Adjuster):
    """Moves the predictions by one more than their mean error."""

    learns = True

    def learn(self, held_out):
        return Shift(1 + float(np.mean(held_out.y - held_out.values)), frozenset(held_out.row))

    def notes(self, by_fold):
        pairs = zip(by_fold, self.setup.folds, strict=True)
        assert all(shift.rows and shift.rows <= set(fold.train) for (shift,), fold in pairs)
        return ("Shifted.",)

    def details(self, by_head):
        return {"shift": by_head[0].by}


@pytest.mark.parametrize("splitter", ["kfold", "holdout"])
def test_an_added_adjuster_moves_val_rows_and_new_rows_once(monkeypatch, splitter):
    setup = setup_of(table("regression"), "target.column=y", "model=linear", f"splitter={splitter}")
    rows = setup.task.heads[0].samples.inputs
    plain = cross_validate(setup, keep_models=True)
    before = final_models(setup, plain)[0].predict(rows)

    monkeypatch.setitem(vars(ADJUSTERS), "entries", (ShiftAdjuster,))
    cv = cross_validate(setup, keep_models=True)

    assert cv.notes == ("Shifted.",)
    assert cv.folds[0].val[0].values - plain.folds[0].val[0].values == pytest.approx(1, abs=0.5)
    assert final_models(setup, cv)[0].predict(rows) == pytest.approx(before + cv.details["shift"])
