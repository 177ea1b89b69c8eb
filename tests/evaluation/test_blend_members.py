"""Which of a blend's members are fitted, and what they then predict."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support import setup_of, table

from basefit.config.schema import Model
from basefit.errors import BasefitError
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.final_models import final_models
from basefit.evaluation.inert_params import ignored_findings

LINEAR = {"regressor": "sklearn.linear_model.Ridge"}
STUMP = {"regressor": "sklearn.tree.DecisionTreeRegressor", "params": {"max_depth": 1}}


@cache
def straight():
    splitter = ("splitter=repeated_kfold", "splitter.folds=3", "splitter.repeats=2", "splitter.test.size=0")
    return setup_of(table("regression", 150, noise=0.2), "target.column=y", *splitter)


def fitted(workers=1, least_weight=0.15, **members):
    model = Model(members=members, least_weight=least_weight)
    return cross_validate(replace(straight(), workers=workers), model, keep_models=True)


def test_a_blend_with_no_least_weight_fits_every_member_in_every_repeat():
    blend = fitted(least_weight=0, stump=STUMP, linear=LINEAR)
    assert [len(fold.models[0].members) for fold in blend.folds] == [2] * 6


@pytest.mark.parametrize("workers", [1, 3])
def test_later_repeats_fit_only_the_members_that_earned_a_weight(workers):
    blend, alone = fitted(workers, stump=STUMP, linear=LINEAR), fitted(linear=LINEAR)
    assert [len(fold.models[0].members) for fold in blend.folds] == [2, 2, 2, 1, 1, 1]
    for own, linear in zip(blend.folds[3:], alone.folds[3:], strict=True):
        assert np.array_equal(own.val[0].values, linear.val[0].values)

    rows, share = straight().task.heads[0].samples.inputs, blend.details["blend_weights"]["stump"]
    stumps = [fold.models[0].members[0].predict(rows) for fold in blend.folds[:3]]
    lines = [fold.models[0].predict(rows) for fold in alone.folds]
    by_hand = [share * stump + (1 - share) * line for stump, line in zip(stumps, lines, strict=False)]
    expected = np.mean([*by_hand, *lines[3:]], axis=0)
    assert final_models(straight(), blend)[0].predict(rows) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("limit", "joins"),
    [({"min_rows": 150}, True), ({"min_rows": 151}, False), ({"max_rows": 149}, False)],
)
def test_a_member_joins_on_tables_of_its_size_and_says_so_if_its_settings_are_lost(limit, joins):
    cv = fitted(stump=STUMP, linear=LINEAR | limit | {"params": {"alpha": 0.5}})
    assert (cv.details["blend_weights"]["linear"] > 0.9) == joins
    asked = Model(members={"stump": STUMP, "linear": LINEAR | limit | {"params": {"alpha": 0.5}}})
    findings = ignored_findings(replace(straight(), config=replace(straight().config, model=asked)), cv, None)
    assert any("linear.params.alpha" in finding.message for finding in findings) != joins


def test_row_limits_never_leave_a_blend_empty_and_must_be_numbers():
    assert fitted(linear=LINEAR | {"min_rows": 1000}).details["blend_weights"] == {"linear": 1}
    with pytest.raises(BasefitError, match="min_rows='many' is no number of rows"):
        fitted(linear=LINEAR | {"min_rows": "many"})
