import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression
from support import quick, table

from basefit.data.outcome import Outcome
from basefit.data.samples import Head, Samples
from basefit.errors import BasefitError
from basefit.explain.effects import coefficients
from basefit.explain.effects.accumulated import LocalEffects
from basefit.explain.result import COEFFICIENTS
from basefit.report.run import run_report, shared_report
from basefit.runs.folder import RunFolder
from basefit.views.shared import shared_folder

NUMBER = Outcome("y", "regression", (), None, None)


def curve_of(X, formula, column, weight=None):
    """The curve of a formula, and every row that it was asked about."""
    X, asked = X.astype(dict.fromkeys(X.select_dtypes(exclude=["float", "datetime"]), "category")), []

    def predict(inputs, rows):
        asked.append(inputs.X)
        return np.asarray(formula(inputs.X), float)

    samples = Samples(X=X, row=np.arange(len(X)), y=np.asarray(formula(X), float), weight=weight)
    (curve,) = LocalEffects(Head("y", NUMBER, samples), predict, 2000, None).curves(column, column)
    return curve, pd.concat(asked)


def means(curve):
    return {point.value: point.prediction for point in curve.points}


def test_a_correlated_column_gets_its_own_effect_from_rows_that_could_exist():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.normal(size=2000)})
    X["b"] = X.a + 0.1 * random.normal(size=2000)
    curve, asked = curve_of(X, lambda X: X.a**2 + 3 * X.b, "a")
    value, mean = np.transpose(list(means(curve).items()))
    assert mean - mean[10] == pytest.approx(value**2 - value[10] ** 2)
    assert (asked.a - asked.b).abs().max() < (X.a - X.b).abs().max() + 0.15
    assert sum(point.rows for point in curve.points) == 2000


@pytest.mark.parametrize("column", ["sex", "pregnant"])
def test_no_man_is_made_pregnant(column):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"sex": random.choice(["f", "m"], 600), "age": random.normal(size=600)})
    X["pregnant"] = ((X.sex == "f") & (random.random(600) < 0.3)).astype(float)
    curve, asked = curve_of(X, lambda X: 5 * X.pregnant + 2 * (X.sex == "m") + X.age, column)
    assert not ((asked.sex == "m") & (asked.pregnant == 1)).any()
    assert np.ptp(list(means(curve).values())) == pytest.approx({"sex": 2, "pregnant": 5}[column])
    assert not curve.notes


@pytest.mark.parametrize("column", ["country", "town", "is_first", "across_a_gap"])
def test_columns_that_cannot_change_alone_compare_real_rows_and_say_so(column):
    town = np.random.default_rng(0).integers(0, 12, 600)
    X = pd.DataFrame({"town": town.astype(str), "country": (town // 6).astype(str)})
    X["is_first"], X["across_a_gap"] = (town < 6) * 1.0, (town // 6) * 10 + np.linspace(0, 1, 600)
    curve, asked = curve_of(X, lambda X: 4 * (X.country == "1"), column)
    abroad = asked.town.astype(int) >= 6
    for same in (asked.country == "1", asked.is_first == 0, asked.across_a_gap > 5):
        assert (same == abroad).all()
    assert np.ptp(list(means(curve).values())) == pytest.approx(4)
    assert "cannot change without" in curve.notes[0]


@settings(max_examples=30)
@given(st.integers(0, 999), st.integers(3, 300), st.sampled_from([0, 0.3]), st.sampled_from([1, 30]))
def test_a_line_comes_back_as_that_line_at_values_that_occur(seed, rows, blank, spread):
    random = np.random.default_rng(seed)
    a = (spread * random.lognormal(size=rows)).round()
    X = pd.DataFrame({"a": np.where(random.random(rows) < blank, np.nan, a), "b": 7.0})
    X.loc[0, "a"] = 1.0
    curve, _ = curve_of(X, lambda X: X.b + (2 * X.a).fillna(-5), "a", random.random(rows) + 0.1)
    for value, mean in means(curve).items():
        assert value is None or value in set(X.a)
        assert mean == pytest.approx(2 if value is None else 7 + 2 * value)


@pytest.mark.slow
def test_a_runs_effects_are_in_its_units_and_centred_on_its_mean_prediction(cli):
    frame = table("regression", noise=0.01).eval("a = 1000 * a + 50000").replace("red", "Red")
    run = quick(frame)
    effects = run.effects("a", "kind")
    assert list(effects) == ["column", "value", "prediction", "rows"]
    a, kind = (effects[effects.column == name] for name in ("a", "kind"))
    assert np.polyfit(a.value.astype(float), a.prediction, 1)[0] == pytest.approx(0.0015, rel=0.02)
    by_kind = kind.set_index("value").prediction
    assert by_kind["Red"] - by_kind["blue"] == pytest.approx(1, abs=0.03)
    unsealed = frame[(run.splits.fold_0 != "test").to_numpy()]
    assert np.average(kind.prediction, weights=kind.rows) == pytest.approx(run.predict(unsealed).mean())
    assert cli("effects", run.path, "a", "kind", "--json").json["effects"] == effects.to_dict("records")
    assert "kind rows predicted y" in cli("effects", run.path).text
    for name, cause in (("y", "it is the target"), ("knid", "Did you mean 'kind'")):
        with pytest.raises(BasefitError, match=cause):
            run.effects(name)


def test_the_probabilities_of_many_classes_add_up():
    effects = quick(table("multiclass"), "splitter=holdout").effects("a")
    by_class = effects.pivot_table("prediction", "value", "class")
    assert by_class.sum(axis=1).to_numpy() == pytest.approx(1, abs=0.05)
    assert by_class.top.is_monotonic_increasing and by_class.low.is_monotonic_decreasing


@pytest.mark.slow
def test_sealed_rows_change_no_effect_and_a_shared_report_has_none():
    frame = table("regression").assign(id=[f"row{n}" for n in range(300)])
    words = ("dataset.id=id", "splitter.test.method=hash", "evaluation=standard")
    run = quick(frame, *words)
    frame.loc[(run.splits.fold_0 == "test").to_numpy(), ["kind", "a"]] = "secret", 999.0
    other = quick(frame, *words)
    pd.testing.assert_frame_equal(run.effects(), other.effects())
    assert run.result["effect_curves"] == other.result["effect_curves"]
    assert "secret" not in set(other.finalize().effects("kind").value)
    page, shared = (run.path / "report.html").read_text(), shared_folder(RunFolder(run.path))
    assert "Effect of kind" in page and "in place of" in page
    assert "Effect of" not in shared_report(shared) and '"red"' not in json.dumps(shared.result)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_coefficients_are_those_of_an_unscaled_fit(task):
    frame = table(task).eval("a = 100 * a")
    penalty = "model.params.C=1e9" if task == "binary" else "model.params.alpha=1e-9"
    run = quick(frame, "splitter=holdout", "evaluation=standard", penalty)
    train = frame[(run.splits.fold_0 == "train").to_numpy()]
    X = pd.get_dummies(train.drop(columns="y"), prefix="", prefix_sep="", dtype=float)
    terms = RunFolder(run.path).finished[COEFFICIENTS].terms
    X = X.drop(columns=[next(term.against for term in terms if term.against)])
    model = LogisticRegression(C=1e9, solver="newton-cholesky") if task == "binary" else LinearRegression()
    expected = dict(zip(X, model.fit(X, train.y).coef_.ravel(), strict=True))
    assert {t.value or t.column: t.by_class[0] for t in terms} == pytest.approx(expected, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ("model=knn",),
        ("model=lightgbm", "model.select_features=2", "dataset.weight=w"),
        ("model.average_with=[tree]", "dataset.time=day", "splitter=time_series"),
        ("model.per_segment=true", "dataset.segment=kind"),
        ("target.column=[y,c]",),
    ],
)
def test_any_model_has_effects_and_a_quick_runs_report_draws_them(words):
    frame = table("regression").assign(w=np.arange(300) % 3, day=pd.date_range("2024-01-01", periods=300))
    run = quick(frame, *words)
    effects = run.effects()
    a = effects[(effects.column == "a") & (effects.get("output", "y") == "y")].prediction
    assert a.iloc[-1] - a.iloc[0] > 2
    assert effects[effects.column == "day"].value.str.startswith("2024").all()
    page = run_report(RunFolder(run.path))
    assert "Effect of a" in page
    assert ("Coefficients" in page) == (words == ("target.column=[y,c]",))


@pytest.mark.slow
def test_a_forecast_has_the_effect_of_a_column_that_is_known_ahead():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"day": pd.date_range("2024-01-01", periods=300), "promo": random.integers(0, 2, 300)}
    )
    frame["y"] = 100 + 20 * frame.promo + random.normal(size=300)
    run = quick(frame, "target=forecast", "dataset.time=day", "dataset.known_ahead=promo", "splitter=holdout")
    assert list(run.effects().prediction) == pytest.approx([100, 120], abs=2)


@pytest.mark.slow
def test_coefficients_give_the_term_of_a_blank_and_say_what_they_omit(monkeypatch, cli):
    monkeypatch.setattr(coefficients, "MAX_LABELS", 3)
    random = np.random.default_rng(0)
    m = pd.Series(random.normal(1, 1, 400)).mask(random.random(400) < 0.2)
    frame = pd.DataFrame({"m": m, "town": random.choice(list("pqrst"), 400), "b": random.normal(size=400)})
    frame["y"] = 2 * m.fillna(5) + 3 * (frame.town == "p") + random.normal(0, 0.1, 400)
    frame["z"] = frame.b + (frame.town == "q") + random.normal(0, 0.1, 400)
    words = ("target.column=[y,z]", "model.select_features=2", "splitter=holdout", "evaluation=standard")
    run = quick(frame, *words)
    found = RunFolder(run.path).finished[COEFFICIENTS]
    slope, blank = (term for term in found.terms if term.column == "m")
    assert slope.by_class[0] == pytest.approx(2, abs=0.1)
    assert blank.by_class[0] == pytest.approx(2 * (5 - float(blank.against)), abs=0.2)
    assert found.labels_left_out == {"town": 2}
    page = (run.path / "report.html").read_text()
    assert "the 2 rarest labels of town" in page and "for y alone, and not for z" in page
    assert "Selected 2 of 3 columns for each output, and 3 a fold in all" in cli("show", run.path).text
