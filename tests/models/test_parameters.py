"""A parameter means what it means in its own library, and one that is ignored is named."""

import importlib

import numpy as np
import pandas as pd
import pytest
from support import ROOT, checks, quick, table

from basefit import BasefitError
from basefit.config.compose import model_option
from basefit.data.outcome import Outcome
from basefit.models.ignored import ignored_settings

FEW_ROUNDS = {
    "lightgbm": "model.params.n_estimators=40",
    "xgboost": "model.params.n_estimators=40",
    "catboost": "model.params.iterations=30",
    "random_forest": "model.params.n_estimators=10",
    "extra_trees": "model.params.n_estimators=10",
    "blend": "model.members.lightgbm.params.n_estimators=20",
}


def holdout(frame, model, *overrides):
    if model in ("xgboost", "catboost"):
        pytest.importorskip(model)
    return quick(
        frame, f"model={model}", "splitter=holdout", *filter(None, [FEW_ROUNDS.get(model)]), *overrides
    )


def rare(rare_label="bad", usual_label="good"):
    frame = table("regression", 1500, noise=2.5)
    return frame.assign(y=np.where(frame.y > frame.y.quantile(0.92), rare_label, usual_label))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["tree", "linear", "knn", *FEW_ROUNDS])
def test_a_targets_unit_and_origin_leave_r2_alone(model):
    frame = table("regression", noise=0.3)
    usual, *others = (
        holdout(frame.assign(y=frame.y * unit + origin), model, "evaluation.metric=r2").result["scores"][
            "val"
        ]
        for unit, origin in ((1, 0), (1e-10, 0), (1, 1e9), (1e22, 0))
    )
    assert others == pytest.approx([usual] * 3, abs=0.05)


def test_a_parameter_in_the_targets_unit_keeps_its_meaning():
    frame = table("regression").assign(y=lambda rows: rows.y * 1e-6)
    assert holdout(frame, "lightgbm", "model.params.reg_alpha=1").oof.prediction.nunique() == 1


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        ("lightgbm", "objective=tweedie"),
        ("xgboost", "objective=count:poisson"),
        ("catboost", "loss_function=Poisson"),
        ("random_forest", "criterion=poisson"),
    ],
)
def test_a_forecast_of_counts_keeps_the_counts_as_they_are(model, setting):
    days = pd.date_range("2021-03-01", periods=200)
    frame = pd.DataFrame(
        {"day": days, "y": np.random.default_rng(0).poisson(2 + 9 * (days.day_of_week == 1))}
    )
    run = holdout(frame, model, "target=forecast", "dataset.time=day", f"model.params.{setting}")
    assert "anchor" not in run.result["model_details"]
    assert run.oof.prediction.min() >= 0


@pytest.mark.slow
@pytest.mark.parametrize("labels", [("bad", "good"), (1, 0)])
@pytest.mark.parametrize(
    ("model", "setting"),
    [
        ("lightgbm", "is_unbalance=true"),
        ("lightgbm", "scale_pos_weight=12"),
        ("lightgbm", "neg_bagging_fraction=0.1"),
        ("lightgbm", "class_weight={RARE:12}"),
        ("xgboost", "scale_pos_weight=12"),
        ("xgboost", "class_weight=balanced"),
        ("catboost", "auto_class_weights=Balanced"),
        ("catboost", "scale_pos_weight=12"),
        ("catboost", "class_weights={RARE:12}"),
        ("catboost", "class_weights=SORTED"),
        ("linear", "class_weight={RARE:12}"),
    ],
)
def test_a_class_weight_lifts_its_class_under_early_stopping(model, setting, labels):
    listed = "[12,1]" if labels[0] < labels[1] else "[1,12]"
    setting = setting.replace("RARE", str(labels[0])).replace("SORTED", listed)
    run = holdout(rare(*labels), model, f"model.params.{setting}")
    assert run.oof[f"proba_{labels[0]}"].mean() > 0.16  # twice its share
    assert min(run.result["model_details"].get("boosting_rounds", [9])) > 3


def test_lightgbms_class_weight_is_the_librarys():
    from lightgbm import LGBMClassifier

    frame = rare().drop(columns="kind")
    params = {
        "subsample": 1,
        "colsample_bytree": 1,
        "num_leaves": 5,
        "min_child_samples": 9,
        "reg_lambda": 30,
    }
    overrides = [f"model.params.{name}={value}" for name, value in params.items()]
    fixed = ("model.early_stopping=false", "splitter.test.size=0", "model.params.class_weight={bad:12}")
    oof = holdout(frame, "lightgbm", *overrides, *fixed).oof
    train, model = frame.drop(index=oof.row), LGBMClassifier(n_estimators=40, learning_rate=0.07, **params)
    model.set_params(class_weight={"bad": 12}, verbosity=-1).fit(train.drop(columns="y"), train.y)
    by_hand = model.predict_proba(frame.drop(columns="y").loc[oof.row])[:, 0]
    np.testing.assert_allclose(oof.proba_bad, by_hand, atol=1e-5)


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        ("lightgbm", "objective=ovr"),
        ("xgboost", "objective=multi:softmax"),
        ("catboost", "loss_function=MultiClassOneVsAll"),
    ],
)
def test_every_objective_gives_probabilities_that_sum_to_one(model, setting):
    run = holdout(table("multiclass"), model, f"model.params.{setting}")
    np.testing.assert_allclose(run.oof.filter(like="proba_").sum(axis=1), 1)
    assert run.result["metrics"]["roc_auc"]["val"] > 0.75


@pytest.mark.parametrize(("model", "objective"), [("lightgbm", "regression"), ("xgboost", "binary:logitraw")])
def test_an_objective_without_probabilities_is_refused_for_classes(model, objective):
    with pytest.raises(BasefitError, match="gives no probabilities"):
        holdout(table(), model, f"model.params.objective={objective}")


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        *((model, "monotone_constraints={b:1}") for model in ("lightgbm", "xgboost", "catboost")),
        ("random_forest", "monotonic_cst={b:1}"),
        ("tree", "monotonic_cst=[0,0,1,0]"),
    ],
)
def test_a_monotone_constraint_holds_on_its_own_column(model, setting):
    frame = table("regression")[["kind", "c", "b", "a", "y"]]
    run = holdout(frame, model, f"model.params.{setting}")
    assert (run.predict(frame.assign(b=2.0)) >= run.predict(frame.assign(b=-2.0)) - 1e-9).all()
    assert run.predict(frame.assign(a=2.0)).mean() > run.predict(frame.assign(a=-2.0)).mean() + 1


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("lightgbm", "params.fair_c=2"),
        ("lightgbm", "params.weight_column=a"),
        ("lightgbm", "params.subsample=0.5 params.data_sample_strategy=goss"),
        ("lightgbm", "regressor_params.eta=0.3"),
        ("xgboost", "params.eval_metric=mae early_stopping=false"),
        ("catboost", "params.subsample=0.5 params.bootstrap_type=No"),
        ("linear", "classifier_params.C=5"),
        ("linear", "seeds=2"),
        ("dummy", "preprocessing=scaled"),
        ("blend", "pick_penalty=true"),
        ("blend", "members.lightgbm.params.fair_c=2"),
        ("custom", "params.degree=2 estimator=sklearn.svm.SVR"),
    ],
)
def test_an_ignored_setting_gets_a_warning(model, settings):
    run = holdout(table("regression"), model, *(f"model.{setting}" for setting in settings.split()))
    (message,) = [f["message"] for f in run.result["findings"] if f["check"] == "ignored_setting"]
    assert message.startswith(f"model.{settings.split('=')[0]} ")


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("lightgbm", "params.fair_c=2 params.objective=fair seeds=2"),
        ("lightgbm", "params.data_sample_strategy=goss"),
        ("xgboost", "params.max_depth=3"),
        ("lightgbm", "params.max_depth=50 params.n_jobs=1 params.extra_trees=false params.subsample=1"),
        ("linear", "params.alpha=3 params.solver=auto"),
        ("linear", "name=mine classifier_params.C=5"),
        ("custom", "params.degree=2 params.kernel=poly estimator=sklearn.svm.SVR"),
    ],
)
def test_a_setting_that_counts_gets_none(model, settings):
    run = holdout(table("regression"), model, *(f"model.{setting}" for setting in settings.split()))
    assert "ignored_setting" not in checks(run)


@pytest.mark.parametrize(
    ("model", "others", "setting", "inert"),
    [
        ("lightgbm", "", "drop_rate=0.2", True),
        ("lightgbm", "boosting_type=dart", "drop_rate=0.3", False),
        ("lightgbm", "objective=huber", "reg_sqrt=true", True),
        ("lightgbm", "objective=l2", "reg_sqrt=true", False),
        ("lightgbm", "boosting_type=rf", "learning_rate=0.5", True),
        ("lightgbm", "metric=quantile learning_rate=0.5", "alpha=0.01", False),
        ("xgboost", "tree_method=exact", "max_leaves=3", True),
        ("xgboost", "", "max_leaves=3", False),
        ("catboost", "", "min_data_in_leaf=40", True),
        ("catboost", "grow_policy=Depthwise", "min_data_in_leaf=40", False),
        ("knn", "metric=chebyshev", "p=1", True),
        ("knn", "", "p=1", False),
    ],
)
def test_a_parameter_is_called_ignored_exactly_when_the_predictions_stay(
    model, others, setting, inert, capfd
):
    frame, given = (
        table("regression").drop(columns="kind"),
        [f"model.params.{word}" for word in others.split()],
    )
    plain, changed = (holdout(frame, model, *given, *more) for more in ([], [f"model.params.{setting}"]))
    messages = [found.message for found in changed.findings if found.check == "ignored_setting"]
    assert plain.oof.prediction.equals(changed.oof.prediction) == inert
    assert any(f"params.{setting.split('=')[0]} " in message for message in messages) == inert
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", sorted({p.stem for p in (ROOT / "conf/model").glob("*.yaml")} - {"custom"}))
def test_no_shipped_model_has_an_ignored_setting(name):
    if name in ("xgboost", "catboost"):
        pytest.importorskip(name)
    for outcome in (Outcome("y", "regression"), Outcome("y", "binary", (0, 1), 1)):
        assert ignored_settings(model_option(name), outcome) == []


def test_a_booster_that_cannot_load_names_libomp(monkeypatch):
    real = importlib.import_module

    def without_openmp(name, *more):
        if name == "lightgbm":
            raise OSError("dlopen(lib_lightgbm.dylib): Library not loaded")
        return real(name, *more)

    monkeypatch.setattr(importlib, "import_module", without_openmp)
    with pytest.raises(BasefitError, match="libomp on macOS"):
        holdout(table(), "lightgbm")


def test_lightgbm_still_lists_its_parameters_and_their_aliases():
    """They come from a private name of the library's, which any release may take away."""
    from basefit.models.boosters.lightgbm import canonical, known_names

    aliases = {"n_estimators": "num_iterations", "subsample": "bagging_fraction", "reg_lambda": "lambda_l2"}
    assert {alias: canonical(alias) for alias in aliases} == aliases
    assert {*aliases, *aliases.values(), "num_leaves"} <= set(known_names())
