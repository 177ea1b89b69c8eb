"""An interval allows for rows that are not independent, and for folds that share their train rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import quick, setup_of

from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.intervals import bootstrap_interval, paired_difference
from basefit.evaluation.predictions import Predictions

DUMMY = ("model=dummy", "evaluation.metric=mae")


def clustered():
    """Sixty shops of ten rows in a row, whose targets are nearly equal within a shop."""
    random, shop = np.random.default_rng(0), np.arange(600) // 10
    y = random.normal(size=60)[shop] + random.normal(0, 0.01, 600)
    return pd.DataFrame({"shop": shop, "day": np.arange(600), "x": random.normal(size=600), "y": y})


def half_width(interval):
    return (interval[1] - interval[0]) / 2


def by_formula(errors):
    return stats.t.ppf(0.975, len(errors) - 1) * stats.sem(errors)


@pytest.mark.parametrize("role", ["group", "copies"])
def test_one_splits_interval_and_the_tests_count_groups_and_not_rows(role):
    frame = clustered().drop(columns="day")
    if role == "copies":
        frame = frame.groupby("shop").transform("first").assign(shop=frame.shop)
    words = ("splitter=holdout", "splitter.val_size=0.3", "splitter.test.size=0.3")
    run = quick(frame, *DUMMY, *words, *["dataset.group=shop"] * (role == "group")).test()
    errors = (frame.y - run.predict(frame)).abs()
    for part, name in (("val", "interval"), ("test", "test_interval")):
        by_shop = errors[run.splits.fold_0 == part].groupby(frame.shop).mean()
        assert half_width(run.result[name]) == pytest.approx(by_formula(by_shop), rel=0.15), part


def test_an_auc_rests_on_the_groups_that_hold_the_rare_class():
    random, shop = np.random.default_rng(0), np.arange(200) // 10
    y = ((shop < 3) & (np.arange(200) % 2 == 0)).astype(int)
    setup, held = setup_of(pd.DataFrame({"x": random.normal(size=200), "y": y}), "target.column=y"), 0
    for _ in range(30):
        latent = y * (1 + 0.8 * random.normal(size=20)[shop]) + 0.6 * random.normal(size=200)
        chances = stats.norm.cdf(np.c_[-latent, latent])
        rows = Predictions(setup.task.heads[0].outcome, np.arange(200), y, chances, unit=shop)
        low, high = bootstrap_interval(setup.metric, [rows])
        held += low <= stats.norm.cdf(1 / np.sqrt(0.8**2 + 2 * 0.6**2)) <= high
    assert held >= 28


def test_neighbours_in_time_are_resampled_together():
    frame = clustered().drop(columns="shop")
    run = quick(frame, *DUMMY, "splitter=holdout", "splitter.val_size=0.4", "dataset.time=day")
    assert half_width(run.result["interval"]) > 1.7 * by_formula((run.oof.y - run.oof.prediction).abs())


def test_folds_and_differences_allow_for_shared_train_rows():
    frame, words = clustered()[["x", "y"]], ("splitter=repeated_kfold", "splitter.folds=3", *DUMMY)

    def corrected_error(scores):
        return np.std(scores, ddof=1) * np.sqrt(1 / 9 + 1 / 2)

    result = quick(frame, *words).result
    error = corrected_error([fold["val"] for fold in result["folds"]])
    assert half_width(result["interval"]) == pytest.approx(stats.t.ppf(0.975, 8) * error)

    setup = setup_of(frame, "target.column=y", *words)
    first = [fold.val for fold in cross_validate(setup).folds]
    second = [[replace(heads[0], values=heads[0].values + 0.3)] for heads in first]
    leads = [setup.metric.over(a) - setup.metric.over(b) for a, b in zip(first, second, strict=True)]
    difference = paired_difference(setup.metric, first, second, setup.val_over_train)
    assert difference.se == pytest.approx(corrected_error(leads))
