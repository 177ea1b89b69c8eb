from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from support import FAST, config_of, quick, setup_of, table

import basefit
from basefit.errors import BasefitError
from basefit.evaluation.fold_fit import fit_request
from basefit.models.fit import _fit_seeds
from basefit.models.selection.elimination import select_columns


def with_noise(frame, columns=8, seed=1):
    noise = np.random.default_rng(seed).normal(size=(len(frame), columns))
    return pd.DataFrame(noise).add_prefix("noise").join(frame)


def usual(run):
    return {name for name, share in run.result["selected"].items() if share > 0.5}


def request_of(frame, *words):
    setup = setup_of(frame, *FAST[:2], "target.column=y", *words)
    return fit_request(setup, setup.config.model, setup.task.heads[0], setup.task.heads[0].samples, 1)


@pytest.mark.slow
def test_a_number_keeps_the_planted_columns_and_the_model_sees_no_other(cli):
    frame = with_noise(table("regression"))
    run = quick(frame, "model.select_features=3")
    assert run.result["selected"] == {
        name: float(name in ("a", "b", "kind")) for name in frame if name != "y"
    }
    assert run.scores.val == pytest.approx(quick(frame, "dataset.features=[a,b,kind]").scores.val)
    assert (run.predict(frame) == run.predict(frame.assign(noise0=9.0, c=0.0))).all()
    assert set(run.predictions(frame[:20], reasons=3).filter(like="reason").stack()) == {"a", "b", "kind"}
    assert "Selected 3 of 12 columns a fold: a 100%" in cli("show", run.path).text


def test_auto_keeps_what_matters_and_one_of_two_copies():
    frame = with_noise(table("regression", noise=0.5), 4).eval("twin = 2 * a")
    kept = select_columns(request_of(frame, "model.select_features=auto"), _fit_seeds)
    assert set(kept) in ({"a", "b", "kind"}, {"twin", "b", "kind"})


def test_a_category_of_many_labels_is_kept_only_if_it_helps_on_other_rows():
    codes = np.random.default_rng(1).integers(0, 60, (2, 400))
    frame = table("regression", 400, noise=1.5).assign(noise=codes[0], town=codes[1] // 3)
    frame["y"] += 3 * (frame.town % 2)
    request = request_of(frame, "model.select_features=4", "dataset.categorical=[noise,town]")
    kept = set(select_columns(request, _fit_seeds))
    assert kept == {"a", "b", "kind", "town"}


@pytest.mark.parametrize("role", ["group", "time"])
def test_inner_splits_keep_groups_whole_and_time_in_order(role):
    frame = table("regression").assign(unit=np.arange(300) // 10)
    request = request_of(frame, "model.select_features=auto", f"dataset.{role}=unit")
    fitted = []

    def spy(inner):
        fitted.append(getattr(inner.train, role))
        return _fit_seeds(inner)

    select_columns(replace(request, val=request.train), spy)
    whole = getattr(request.train, role)
    parts = [part for part in fitted if len(part) < len(whole)]
    assert parts
    for part in parts:
        assert len(part) == (np.isin(whole, part) if role == "group" else whole <= part.max()).sum()


@pytest.mark.slow
@pytest.mark.parametrize("size", [5, "auto"])
def test_selection_on_noise_leaves_val_at_chance(size):
    scores = []
    for seed in range(2):
        frame = with_noise(pd.DataFrame({"y": np.arange(120) % 2}), 200, seed)
        scores.append(quick(frame, f"model.select_features={size}", "splitter.folds=3").scores.val)
    # Five columns that are picked on all of these rows score about 0.75.
    assert np.mean(scores) == pytest.approx(0.5, abs=0.12)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["knn", "tree", "lightgbm", "blend"])
def test_any_model_selects_and_is_stored(model):
    frame = with_noise(table(rows=400, noise=0.3), 3)
    run = quick(frame, f"model={model}", "model.select_features=2", "splitter=holdout")
    assert usual(run) == {"a", "b"}
    for each in (run, run.finalize()):
        assert (each.predict(frame) == each.predict(frame.assign(noise1=5.0, kind="red"))).all()


@pytest.mark.slow
def test_a_pipeline_that_names_a_dropped_column_still_fits():
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]), ("passthrough", ["a", "b", "c"])
    )
    frame, words = (
        table("regression"),
        ("evaluation=quick", "splitter=holdout", "workers=1", "target.column=y"),
    )
    run = basefit.run(*words, "model.select_features=2", model=make_pipeline(columns, Ridge()), data=frame)
    assert usual(run) == {"a", "b"}
    assert (run.predict(frame) == run.predict(frame.assign(c=9.0, kind="red"))).all()


@pytest.mark.slow
def test_a_forecast_selects_among_its_columns_and_keeps_its_past():
    frame = with_noise(pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200)}), 2)
    frame["y"] = 100 + np.arange(200) + 10 * frame.noise1
    words = ("target=forecast", "dataset.time=day", "dataset.known_ahead=noise1", "splitter=holdout")
    run = quick(frame, *words, "model.select_features=1")
    assert usual(run) == {"noise1"}
    assert run.scores.val < run.scores.dummy / 2


@pytest.mark.parametrize("value", ["0", "true", "2.5", "some"])
def test_a_value_that_is_no_number_of_columns_is_refused(value):
    with pytest.raises(BasefitError, match="a number of columns from 1 up, auto"):
        config_of(f"model.select_features={value}")
