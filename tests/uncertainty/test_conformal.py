"""Intervals from errors whose distribution is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from basefit.data.outcome import Outcome
from basefit.data.samples import Head, Inputs, Samples
from basefit.errors import BasefitError
from basefit.runs.model_file import load_models, save_models
from basefit.uncertainty.conformal import fit_intervals, independent_rows, with_common_levels
from basefit.uncertainty.error_size import cross_fit


def rows_of(y, X=None, **roles):
    X = pd.DataFrame(index=range(len(y))) if X is None else pd.DataFrame(X)
    return Samples(X=X, row=np.arange(len(y)), y=np.asarray(y, float), **roles)


def fitted(y, X=None, values=0.0, transform=None, subject="'y'", **roles):
    samples = rows_of(y, X, **roles)
    head = Head("y", Outcome("y", "regression", transform=transform), samples)
    return fit_intervals(subject, head, samples, values + np.zeros(len(y)))


def ends(intervals, level=0.9, X=None, values=0.0):
    """Of one row without features, or of the rows of X."""
    frame = pd.DataFrame(index=range(np.size(values))) if X is None else pd.DataFrame(X)
    return np.squeeze(intervals.around(Inputs(X=frame), values + np.zeros(len(frame)), level))


def normal(*size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


@pytest.mark.parametrize(
    ("rows", "level", "rank"), [(19, 0.9, 1), (99, 0.9, 5), (100, 0.8, 10), (58, 0.9, 2)]
)
def test_the_ends_are_the_conformal_order_statistics(rows, level, rank):
    errors = np.sort(normal(rows))
    assert ends(fitted(errors), level).tolist() == [errors[rank - 1], errors[-rank]]


def test_too_few_rows_are_refused_with_a_level_that_works():
    intervals = fitted(normal(18))
    with pytest.raises(
        BasefitError, match=r"19 independent val rows, and this run has 18\. Ask for 0\.894 or"
    ):
        ends(intervals, 0.9)
    assert ends(intervals, 0.894).tolist() == [normal(18).min(), normal(18).max()]
    for rows in (0, 1):
        with pytest.raises(BasefitError, match=rf"has {rows}\. Run again"):
            ends(fitted(normal(rows)), 0.5)
    with pytest.raises(BasefitError, match=r"highest level is 0\.9999"):
        ends(intervals, 0.999999)


def test_skewed_errors_leave_out_as_much_on_each_side():
    lower, upper = ends(fitted(np.exp(normal(4000)) - 1.5))
    assert stats.norm.cdf(np.log([lower + 1.5, upper + 1.5])) == pytest.approx([0.05, 0.95], abs=0.012)


def test_a_narrow_interval_slides_to_hold_its_prediction_and_keeps_its_level():
    lower, upper = ends(fitted(normal(4000) - 1), 0.3)
    assert upper == pytest.approx(0, abs=0.01)
    assert stats.norm.cdf(upper + 1) - stats.norm.cdf(lower + 1) == pytest.approx(0.3, abs=0.025)


@pytest.mark.parametrize("kind", ["number", "category", "blank", "weekday"])
def test_the_width_follows_the_column_that_the_noise_follows(kind):
    x = np.random.default_rng(1).random(2000)
    column, size = {
        "number": (x, 10**x),
        "category": (pd.Categorical(np.where(x < 0.5, "calm", "wild")), np.where(x < 0.5, 1, 10)),
        "blank": (np.where(x < 0.5, 1.0, np.nan), np.where(x < 0.5, 1, 10)),
        "weekday": (pd.Timestamp("2024-01-01") + pd.to_timedelta(x * 700 // 1, "D"), 1 + x * 700 // 1 % 7),
    }[kind]
    X = {"other": normal(2000, seed=2), "x": column}
    lower, upper = ends(fitted(size * normal(2000), X), X=X)
    covered = pd.Series(stats.norm.cdf(upper / size) - stats.norm.cdf(lower / size))
    assert covered.groupby(pd.Series(size).rank(method="first") * 3 // 2001).mean().between(0.86, 0.94).all()


def test_many_columns_of_noise_leave_the_width_nearly_even():
    X = pd.DataFrame(normal(300, 100, seed=1)).add_prefix("x")
    lower, upper = ends(fitted(normal(300), X), X=X)
    assert (upper - lower).max() < 1.3 * (upper - lower).min()


def test_errors_that_grow_with_the_prediction_go_on_growing_beyond_it():
    values = 10 ** np.random.default_rng(1).uniform(0, 4, 2000)
    asked = np.array([2, 100, 5000, 100_000.0])
    lower, upper = ends(fitted(values * (1 + 0.1 * normal(2000)), values=values), values=asked)
    assert (upper - lower) / asked == pytest.approx(0.329, rel=0.25)


@pytest.mark.parametrize(("transform", "shift"), [("log", 0), ("log1p", 1)])
def test_under_a_transform_the_ends_are_ratios_in_the_targets_units(transform, shift):
    intervals = fitted(1000 * np.exp(normal(4000)) - shift, values=1000.0 - shift, transform=transform)
    assert ends(intervals, values=50.0 - shift) + shift == pytest.approx(
        50 * np.exp([-1.645, 1.645]), rel=0.08
    )
    assert np.isfinite(ends(intervals, values=-3.0)).all()


def test_a_target_that_was_never_negative_stops_at_zero_unless_its_prediction_does_not():
    intervals = fitted(10 + normal(200), values=10.0)
    assert ends(intervals, values=0.5)[0] == 0
    assert ends(intervals, values=-0.5)[0] < -1.5


def test_weights_say_whose_errors_count():
    heavy = np.arange(4000) % 2 == 0
    intervals = fitted(np.where(heavy, 10, 1) * normal(4000), weight=np.where(heavy, 1e6, 1.0))
    assert ends(intervals) == pytest.approx([-16.45, 16.45], rel=0.07)
    with pytest.raises(BasefitError, match="has 500, which their groups, times or weights make worth 5"):
        ends(fitted(normal(500), weight=np.where(np.arange(500) < 5, 1e6, 1.0)))


@pytest.mark.parametrize("role", ["group", "copy"])
def test_rows_that_err_together_are_one_piece_of_evidence(role):
    codes = np.repeat(np.arange(12), 50)
    with pytest.raises(BasefitError, match="has 600, which their groups, times or weights make worth 12"):
        ends(fitted(normal(12)[codes], **{role: codes}))
    assert ends(fitted(normal(600), **{role: codes})) == pytest.approx([-1.645, 1.645], rel=0.15)


def test_rows_are_worth_what_the_formula_for_clusters_says():
    codes = np.repeat(np.arange(1000), 10)
    values = normal(1000)[codes] + normal(10_000, seed=1)
    assert independent_rows(values, rows_of(values, group=codes)) == pytest.approx(10_000 / 5.5, rel=0.08)


def test_errors_that_linger_in_time_are_worth_fewer_rows():
    lingering = np.convolve(normal(1019), np.ones(20), "valid")
    assert fitted(lingering, time=np.arange(1000)).worth < 200
    assert fitted(normal(1000), time=np.arange(1000)).worth > 700


def test_an_error_has_no_say_in_the_size_that_it_is_measured_by():
    x, part = normal(500, seed=1), np.arange(500) % 5
    errors, inputs = np.exp(x) * normal(500), Inputs(X=pd.DataFrame({"x": x}))
    before, after = (
        cross_fit(inputs, np.zeros(500), own, np.ones(500), part, [])[1]
        for own in (errors, np.where(part == 0, errors / np.exp(2 * x), errors))
    )
    assert before[part == 0] == pytest.approx(after[part == 0], abs=1e-3)
    assert before[part == 1] != pytest.approx(after[part == 1], abs=0.1)


def test_sizes_are_cross_fitted_on_whole_groups_and_unbroken_times(monkeypatch):
    parts, codes = [], np.random.default_rng(0).permutation(300) % 50

    def recorded(inputs, values, errors, weight, part, clusterings):
        parts.append(pd.Series(part).groupby(codes))
        return {}, np.full(len(errors), np.log(2))

    monkeypatch.setattr("basefit.uncertainty.conformal.cross_fit", recorded)
    assert ends(fitted(normal(300), group=codes)) == pytest.approx([-1.645 / 2, 1.645 / 2], rel=0.2)
    fitted(normal(300), time=codes)
    assert all(own.nunique().max() == 1 and own.first().nunique() == 5 for own in parts)
    assert [own.first().is_monotonic_increasing for own in parts] == [False, True]


def test_a_later_step_is_never_narrower_and_the_weakest_head_sets_the_levels():
    heads = [
        fitted(2 * normal(500)),
        fitted(normal(500)),
        fitted(9 * normal(30), subject="step 3"),
    ]
    first, second, third = with_common_levels(heads, steps=True)
    assert ends(first).tolist() == ends(second).tolist() == ends(heads[0]).tolist()
    assert ends(third).tolist() == ends(heads[2]).tolist()
    assert ends(with_common_levels(heads, steps=False)[1]).tolist() == ends(heads[1]).tolist()
    with pytest.raises(BasefitError, match=r"step 3 .* Ask for 0\.935 or less"):
        ends(first, 0.999)


def test_stored_bands_come_back_whole_and_do_not_grow_with_the_rows():
    sizes = []
    for rows in (2000, 20_000):
        X = {"x": normal(rows, seed=1), "kind": pd.Categorical(np.array(["a", "b"])[np.arange(rows) % 2])}
        intervals, path = (
            fitted(np.exp(X["x"] + np.arange(rows) % 2) * normal(rows), X),
            Path("intervals.pkl"),
        )
        assert np.array_equal(
            ends(load_models(path, save_models(intervals, path), {}, {}), X=X), ends(intervals, X=X)
        )
        assert path.read_bytes().count(b"basefit") == 1
        sizes.append(path.stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]


@settings(max_examples=40)
@given(
    st.integers(0, 10_000), st.integers(40, 300), st.sampled_from([0, 0.5, 1]), st.sampled_from([1e-9, 1e12])
)
def test_intervals_nest_hold_their_prediction_and_take_the_targets_unit(seed, rows, exact, unit):
    random = np.random.default_rng(seed)
    x, values = random.normal(size=rows), random.normal(size=rows)
    y = values + (random.random(rows) >= exact) * np.exp(x) * random.standard_cauchy(rows)
    X = {"x": np.where(x > 1, np.nan, x), "empty": np.nan, "same": 1.0}
    intervals = fitted(y, X, values)
    lower, upper = np.stack([ends(intervals, level, X, values) for level in (0.01, 0.5, 0.777, 0.95)], axis=1)
    assert (np.diff([*lower[::-1], values, *upper], axis=0) >= 0).all()
    scaled = ends(fitted(unit * y, X, unit * values), 0.95, X, unit * values)
    np.testing.assert_allclose(scaled / unit, [lower[-1], upper[-1]], rtol=1e-6, atol=1e-9)
