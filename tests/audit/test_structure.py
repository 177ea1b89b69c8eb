"""Time, groups, shift and the rows to predict; and that every kind of fix removes its finding."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import CASES, config_of, quick, table

from basefit.audit.run import ValScore, audit, with_fixed_scores
from basefit.audit.shift import test_shift as shift_in_test
from basefit.errors import BasefitError
from basefit.evaluation.crossval import cross_validate
from basefit.runs.prepare import prepare

ROWS = 800
DATES = pd.date_range("2020-01-01", periods=ROWS).strftime("%Y-%m-%d")
ICE_CREAM = (
    f"dataset.path={CASES / 'ice_cream.csv'}",
    "target=forecast",
    "target.column=sales",
    "dataset.time=date",
)


# Composing a config costs more than auditing a small table.
composed = cache(config_of)


def setup_of(frame, *overrides):
    return prepare(composed("workers=1", *overrides), frame).setup


def findings(frame, *overrides, new_rows=None):
    found = audit(setup_of(frame, "target.column=y", *overrides), new_rows).findings
    return [finding for finding in found if finding.level != "info"]


def fixable(check, frame, *overrides, new_rows=None):
    """The one finding of this check, once its fix has been seen to remove it."""
    (finding,) = [f for f in findings(frame, *overrides, new_rows=new_rows) if f.check == check]
    assert finding.fix
    assert check not in {f.check for f in findings(frame, *overrides, *finding.fix, new_rows=new_rows)}
    return finding


def plain(seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(ROWS, 3)), columns=["x1", "x2", "x3"])
    return frame.assign(y=frame.x1 + frame.x2 + random.normal(size=ROWS)), random


def entities(name, traits, number=40):
    frame, random = plain()
    entity = random.integers(0, number, ROWS)
    frame = frame.assign(
        **{name: [f"e{code}" for code in entity]}, y=frame.y + random.normal(0, 2, number)[entity]
    )
    return frame.assign(trait=random.normal(size=number)[entity]) if traits else frame


def wandering():
    frame, random = plain()
    return frame.assign(when=DATES, y=frame.y + random.normal(0, 0.5, ROWS).cumsum())


def test_a_drop_repeats_the_users_own_and_survives_awkward_names():
    frame = plain()[0].assign(**{"größe, [cm]": lambda rows: rows.y * 2})
    finding = fixable("target_leak", frame, "dataset.drop=[x3]")
    assert finding.fix == ('dataset.drop=[x3,"größe, [cm]"]',)


def test_a_fix_works_when_the_features_are_listed():
    fixable("target_leak", plain()[0].eval("made = y * 2"), "dataset.features=[x1,made]")


def test_a_suspicious_feature_can_be_dropped():
    fixable("suspicious_feature", plain()[0].eval("y = y + 7 * x3"))


@pytest.mark.slow
def test_a_lag_shorter_than_the_horizon_is_a_future_feature():
    known = "dataset.known_ahead=[promotion,yesterday_sales]"
    finding = fixable("future_feature", None, *ICE_CREAM, "target.horizon=3", known)
    assert (finding.level, finding.columns) == ("error", ("yesterday_sales",))
    assert finding.fix == ("dataset.known_ahead=[promotion]",)
    assert [f for f in findings(None, *ICE_CREAM, "target.horizon=1", known) if f.check != "shift"] == []
    assert fixable("future_feature", None, *ICE_CREAM, "target.steps=2", known).columns == (
        "yesterday_sales",
    )


@pytest.mark.parametrize("made", [lambda y: y.shift(-2), lambda y: y.rolling(5, center=True).mean()])
def test_later_values_are_found_within_each_series(made):
    frame = plain()[0].assign(when=np.repeat(DATES[:200], 4), shop=list("abcd") * 200)
    frame["made"] = frame.groupby("shop").y.transform(made)
    assert fixable("future_feature", frame, "dataset.time=when").columns == ("made",)


@pytest.mark.parametrize(
    "overrides",
    [
        (),
        ("dataset.time=when",),
        ("dataset.time=when", "target=forecast", "dataset.known_ahead=[last,before,mean]"),
    ],
)
def test_honest_lags_of_a_smooth_series_are_no_leak(overrides):
    y = pd.Series(np.random.default_rng(0).normal(0.2, 1, ROWS).cumsum())
    frame = pd.DataFrame({"when": DATES, "y": y, "last": y.shift(1), "before": y.shift(2)})
    frame["mean"] = frame["last"].rolling(7).mean()
    assert {f.check for f in findings(frame, *overrides)} <= {"undeclared_time", "shift"}


def walk(seed=0):
    return pd.DataFrame({"when": DATES, "y": np.random.default_rng(seed).normal(0.2, 1, ROWS).cumsum()})


@pytest.mark.parametrize(("horizon", "ahead"), [(1, 1), (3, 3), (3, 1), (1, 5)])
def test_a_forecast_finds_a_later_target_in_a_column_that_it_lags(horizon, ahead):
    frame = walk().assign(made=lambda rows: rows.y.shift(-ahead))
    found = fixable(
        "future_feature", frame, "dataset.time=when", "target=forecast", f"target.horizon={horizon}"
    )
    assert found.fix == ("dataset.drop=[made]",)
    assert f"{ahead} step" in found.message


def test_a_forecast_of_a_walk_with_honest_copies_raises_nothing():
    frame = walk().assign(same=lambda rows: 2 * rows.y, before=lambda rows: rows.y.shift(1))
    forecast = ("dataset.time=when", "target=forecast", "target.steps=3")
    assert not findings(walk(), *forecast)
    assert "future_feature" not in {finding.check for finding in findings(frame, *forecast)}


@pytest.mark.slow
def test_the_fix_of_a_leaking_segment_stops_the_routing_by_it():
    frame = table(rows=600).assign(status=lambda rows: rows.y.map({0: "kept", 1: "lost"}))
    frame.loc[::60, "y"] = 1 - frame.y[::60]
    routed = ("evaluation=standard", "dataset.segment=status", "model.per_segment=true")
    (found,) = [f for f in quick(frame, *routed).result["findings"] if f["level"] == "error"]
    assert found["fix"] == ["dataset.drop=[status]", "model.per_segment=false"]
    assert found["score_if_fixed"] == pytest.approx(
        quick(frame, *found["fix"]).result["scores"]["val"], abs=0.03
    )
    with pytest.raises(BasefitError, match="would still pick"):
        quick(frame, *routed, "dataset.drop=[status]")


def panel():
    """Each of 30 units is seen once a year, and no other column tells them apart."""
    frame, random = plain()
    unit = np.arange(ROWS) % 30
    return frame.assign(unit=unit, wave=np.arange(ROWS) // 30, y=frame.y + random.normal(0, 2, 30)[unit])


@pytest.mark.parametrize(
    ("frame", "name"),
    [
        (entities("unit", traits=False, number=100), "city"),
        (entities("unit", traits=True), "patient_id"),
        (panel(), "state"),
    ],
    ids=["register", "traits", "panel"],
)
def test_a_repeating_entity_is_found_whatever_its_name(frame, name):
    frame = frame.rename(columns={"unit": name})
    assert fixable("undeclared_group", frame).fix == (f"dataset.group={name}",)


def test_an_ordinary_category_a_quantity_and_a_harmless_entity_are_quiet():
    assert findings(entities("patient_id", traits=False)) == []
    frame, age = plain()[0], np.arange(ROWS) % 80
    assert findings(frame.assign(user_id=age, y=frame.y + 2 * np.sin(age / 9))) == []
    assert findings(frame.assign(patient_id=age)) == []


@pytest.mark.parametrize("task", [(), ("dataset.time=when", "target=forecast")])
def test_a_column_known_ahead_may_predict_well_but_not_be_a_copy(task):
    frame = plain()[0].assign(when=DATES).eval("booked = 14 * x3").eval("y = y + booked").drop(columns="x3")
    known = (*task, "dataset.known_ahead=[booked]")
    assert findings(frame, *known) == []
    assert [(f.level, f.columns) for f in findings(frame.eval("booked = y"), *known)] == [
        ("error", ("booked",))
    ]


@pytest.mark.slow
def test_a_time_that_matters_is_found_and_one_that_does_not_is_quiet():
    assert fixable("undeclared_time", wandering()).fix == ("dataset.time=when",)
    assert "splitter=time_series" in fixable("undeclared_time", wandering(), "splitter=kfold").fix
    assert findings(plain()[0].assign(when=DATES)) == []


def test_shuffled_folds_on_a_declared_time_are_found():
    fixable("undeclared_time", wandering(), "dataset.time=when", "splitter=kfold")


@pytest.mark.parametrize(
    "change",
    [lambda rows: rows.drop(columns="x2"), lambda rows: rows.assign(x2=None), lambda rows: rows.assign(x2=0)],
)
def test_a_feature_missing_at_prediction_is_an_error(change):
    finding = fixable("unavailable_feature", plain()[0], new_rows=change(plain(1)[0].drop(columns="y")))
    assert (finding.level, finding.columns) == ("error", ("x2",))


def test_sugar_that_everyone_eats_is_unavailable():
    frame = pd.read_csv(CASES / "diabetes.csv")
    new_rows = pd.concat([frame] * 3, ignore_index=True).assign(**{"Eats sugar products": True})
    overrides = ("target.column=Has diabetes", "splitter=kfold", "splitter.folds=2", "splitter.test.size=0")
    assert fixable("unavailable_feature", frame, *overrides, new_rows=new_rows).columns == (
        "Eats sugar products",
    )


def test_honest_rows_to_predict_are_quiet():
    frame, new_rows = plain()[0], plain(1)[0]
    assert findings(frame, new_rows=new_rows) == []
    assert findings(frame, new_rows=new_rows[:1]) == []
    frame = frame.assign(when=DATES, month=pd.to_datetime(DATES).month)
    next_month = new_rows[:25].assign(when=pd.date_range("2022-04-01", periods=25).astype(str), month=4)
    assert findings(frame, "dataset.time=when", new_rows=next_month) == []


def test_shifted_rows_to_predict_name_the_column():
    (finding,) = findings(plain()[0], new_rows=plain(1)[0].eval("x3 = x3 + 1"))
    assert (finding.check, finding.level, finding.columns) == ("shift", "warning", ("x3",))


@pytest.mark.parametrize("moved", [0, 2])
def test_val_is_compared_with_train(moved):
    late = np.arange(ROWS) > 550
    frame = plain()[0].assign(part=np.where(late, "val", "train"), x3=lambda rows: rows.x3 + moved * late)
    found = findings(frame, "splitter=predefined", "splitter.column=part")
    assert [(f.check, f.columns) for f in found] == ([("shift", ("x3",))] if moved else [])


@pytest.mark.parametrize("moved", [0, 2])
def test_the_opened_test_set_is_compared_with_train(moved):
    frames = plain()[0], plain(1)[0].eval(f"x1 = x1 + {moved}")
    train, test = (setup_of(frame, "target.column=y").task.heads[0].samples for frame in frames)
    assert [f.columns for f in shift_in_test(train, test, {"x1": "source"}, 0)] == (
        [("source",)] if moved else []
    )


def test_a_check_that_cannot_run_says_why():
    skipped = audit(setup_of(plain()[0], "target.column=y")).skipped
    assert "predict_path" in skipped["unavailable_feature"]
    assert "time" in skipped["future_feature"]
    assert "target_leak" not in skipped


def val_score(frame, *overrides):
    setup = setup_of(frame, "target.column=y", *overrides)
    return cross_validate(setup, train=False).val_scores(setup.metric).mean()


@pytest.mark.slow
def test_the_fixed_score_is_that_of_the_run_without_any_leak():
    frame = plain()[0].assign(a=lambda rows: rows.y, b=lambda rows: -rows.y)
    setup = setup_of(frame, "target.column=y", "model=linear")
    expected = val_score(frame, "model=linear", "dataset.drop=[a,b]")
    assert [f.score_if_fixed for f in with_fixed_scores(setup, audit(setup))] == pytest.approx([expected] * 2)


@pytest.mark.slow
@pytest.mark.parametrize("frame", [entities("patient_id", False, 100), wandering()])
def test_the_fixed_score_of_new_folds_is_near_that_of_the_fixed_run(frame):
    overrides = ("model=tree", "splitter.test.size=0")
    setup = setup_of(frame, "target.column=y", *overrides)
    (finding,) = [f for f in with_fixed_scores(setup, audit(setup)) if f.check.startswith("undeclared")]
    assert finding.score_if_fixed == pytest.approx(val_score(frame, *overrides, *finding.fix), rel=0.15)
    assert finding.score_if_fixed > 1.15 * val_score(frame, *overrides)


@pytest.mark.parametrize(
    ("fixed", "declared", "level"),
    [
        (1.02, (), "info"),
        (0.95, (), "info"),
        (1.08, (), "warning"),
        (0.5, (), "warning"),
        (1.02, ("dataset.time=when", "splitter=kfold"), "warning"),
    ],
)
def test_a_guessed_time_whose_fix_leaves_the_score_is_only_an_info(fixed, declared, level):
    setup = setup_of(wandering(), "target.column=y", *declared)
    own = ValScore(1.0, 2.0, (0.9, 1.1))
    found = with_fixed_scores(setup, audit(setup), lambda fix: fixed, own=own)
    assert [(f.level, f.score_if_fixed) for f in found if f.check == "undeclared_time"] == [(level, fixed)]


@pytest.mark.slow
def test_a_birth_date_is_no_warning_for_a_model_that_follows_its_line():
    frame, random = plain()
    age = random.integers(18 * 365, 80 * 365, ROWS)
    frame = frame.assign(born=pd.Timestamp("2024-01-01") - pd.to_timedelta(age, "D"), y=frame.y + age / 2000)
    run = quick(frame, "evaluation=standard", "splitter=kfold")
    assert [f.level for f in run.findings if f.check == "undeclared_time"] == ["info"]


@pytest.mark.slow
def test_a_shuffled_time_is_reported_once_with_its_score():
    run = quick(wandering(), "evaluation=standard", "dataset.time=when", "splitter=kfold")
    (finding,) = [f for f in run.findings if f.check == "undeclared_time"]
    assert finding.level == "warning" and finding.score_if_fixed > 0
