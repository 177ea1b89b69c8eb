from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, PoissonRegressor, QuantileRegressor, Ridge
from support import config_of, quick, setup_of, table

from basefit.data.outcome import Outcome
from basefit.decisions.threshold import best_threshold
from basefit.errors import BasefitError
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.missed_quantile import missed_quantile
from basefit.evaluation.predictions import Predictions
from basefit.models.blend import blend_weights
from basefit.models.dummy import fit_constant
from basefit.models.fit import fit_members
from basefit.models.quantile import move_to_quantile
from basefit.models.request import FitRequest
from basefit.models.statistic import LOG_MEAN, TargetStatistic

NUMBER = Outcome("y", "regression")
BINARY = Outcome("y", "binary", ("churn", "stay"), 0)
THREE = Outcome("y", "multiclass", ("a", "b", "c"))
ROWS = np.arange(120)
WEIGHT = np.random.default_rng(0).integers(1, 4, len(ROWS)).astype(float)
COPIES = np.repeat(ROWS, WEIGHT.astype(int))
HIGH = TargetStatistic("quantile", 0.9)


def score(name, p):
    return find_metric(name, p.outcome).score(p)


def fitted(outcome):
    """A scikit-learn model with its rows, in which 1 is the positive class, and the same as predictions."""
    random = np.random.default_rng(1)
    X = random.normal(size=(len(ROWS), 2)).round()
    latent = X[:, 0] + random.normal(size=len(ROWS))
    if not outcome.has_classes:
        model = PoissonRegressor().fit(X, y := np.exp(latent))
        return model, X, y, Predictions(outcome, ROWS, y, model.predict(X))
    y = np.digitize(latent, [0.5] if outcome.is_binary else [-0.5, 0.8])
    model = LogisticRegression().fit(X, y)
    values = model.predict_proba(X)
    own = (1 - y, values[:, ::-1]) if outcome.is_binary else (y, values)
    return model, X, y, Predictions(outcome, ROWS, *own)


@pytest.mark.parametrize("outcome", [NUMBER, BINARY, THREE], ids=lambda outcome: outcome.kind)
def test_every_scorer_agrees_with_scikit_learn_or_is_refused(outcome):
    model, X, y, p = fitted(outcome)
    agreed, weighed = set(), set()
    for name in metrics.get_scorer_names():
        if outcome.is_multiclass and name in ("f1", "precision", "recall", "roc_auc", "average_precision"):
            continue  # built-in names, which average over the classes
        scorer = metrics.get_scorer(name)
        try:
            metric = find_metric(name, outcome)
            assert metric.greater_is_better
            assert metric.score(p) == pytest.approx(scorer(model, X, y)), name
            agreed.add(name)
            weighted = metric.score(replace(p, weight=WEIGHT))
            assert weighted == pytest.approx(scorer(model, X[COPIES], y[COPIES])), name
            weighed.add(name)
        except BasefitError as error:
            assert ("no weights" if name in agreed else "does not suit") in str(error)
    for_classes = {"matthews_corrcoef", "f1_weighted", "roc_auc_ovo", "d2_log_loss_score"}
    for_numbers = {"neg_median_absolute_error", "d2_absolute_error_score", "neg_mean_poisson_deviance"}
    assert weighed >= (for_classes if outcome.has_classes else for_numbers)
    assert not agreed & (for_numbers if outcome.has_classes else for_classes | {"rand_score"})
    assert ("jaccard" in agreed) == outcome.is_binary
    assert "f1_samples" not in agreed


def test_a_fold_may_lack_a_class():
    p = fitted(THREE)[3]
    p = p.take(np.flatnonzero(p.y != 1))
    auc = np.mean([metrics.roc_auc_score(p.y == label, p.values[:, label]) for label in (0, 2)])
    assert score("roc_auc_ovo", p) == score("roc_auc_ovr", p) == pytest.approx(auc)
    for name, function in (
        ("d2_log_loss_score", metrics.d2_log_loss_score),
        ("top_k_accuracy", metrics.top_k_accuracy_score),
    ):
        assert score(name, p) == pytest.approx(function(p.y, p.values, labels=[0, 1, 2]))
    for name in ("matthews_corrcoef", "roc_auc_ovo", "ks", "lift"):
        assert np.isnan(score(name, p.take(np.flatnonzero(p.y == 0))))


def test_errors_of_numbers_agree_with_scikit_learn():
    p = replace(fitted(NUMBER)[3], weight=WEIGHT)
    p = replace(p, values=p.values - 1.5)
    assert p.values.min() < 0
    expected = metrics.root_mean_squared_log_error(p.y, p.values.clip(0), sample_weight=WEIGHT)
    assert score("rmsle", p) == pytest.approx(expected)
    for name, alpha in (("pinball", 0.5), ("pinball@0.9", 0.9), ("pinball@2.5%", 0.025)):
        expected = metrics.mean_pinball_loss(p.y, p.values, alpha=alpha, sample_weight=WEIGHT)
        assert score(name, p) == pytest.approx(expected)


def test_ks_agrees_with_scipy():
    p = fitted(BINARY)[3]
    y, values = p.y[COPIES], p.values[COPIES, 0]
    expected = stats.ks_2samp(values[y == 0], values[y == 1]).statistic
    assert score("ks", replace(p, weight=WEIGHT)) == pytest.approx(expected)


def test_lift_shares_out_the_ties_at_its_edge():
    chance = np.array([0.9, 0.5, 0.5, 0.5, 0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
    y = np.array([0, 0, 1, 1, 1, 0, 1, 1, 1, 1])
    p = Predictions(BINARY, ROWS[:10], y, np.column_stack([chance, 1 - chance]))
    assert score("lift", p) == pytest.approx(1 / 0.3)
    assert score("lift@20%", p) == score("lift@0.2", p) == pytest.approx((1 + 1 / 4) / 2 / 0.3)
    assert score("lift", replace(p, values=np.full((10, 2), 0.5))) == pytest.approx(1)
    p = fitted(BINARY)[3]
    assert score("lift@5%", replace(p, weight=WEIGHT)) == pytest.approx(score("lift@5%", p.take(COPIES)))


@pytest.mark.parametrize("name", ["matthews_corrcoef", "jaccard", "f1_weighted"])
def test_a_scorer_picks_its_best_cut(name):
    p, metric = replace(fitted(BINARY)[3], weight=WEIGHT), find_metric(name, BINARY)
    best = max(metric.score(replace(p, threshold=cut)) for cut in np.unique(p.values[:, 0]))
    assert metric.score(replace(p, threshold=best_threshold(p, metric))) == pytest.approx(best)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("evaluation.metric=pinball@90", "share above 0 and below 1"),
        ("evaluation.metric=lift@0.5", "it is for classes"),
        ("evaluation.metric=rmse@5", "only pinball and lift"),
        ("evaluation.metric=neg_median_abs_error", "Did you mean 'neg_median_absolute_error'"),
        ("evaluation.metric=rmsle", "needs targets of 0 or more"),
        ("evaluation.metrics=[neg_mean_gamma_deviance]", "needs targets above 0"),
        ("evaluation.metrics=[f1_weighted]", "it is for classes"),
    ],
)
def test_an_unsuited_metric_is_refused_before_any_fit(override, message, monkeypatch):
    monkeypatch.setattr("basefit.evaluation.fold_fit.fit_members", None)
    with pytest.raises(BasefitError, match=message):
        quick(table("regression"), override)


@pytest.fixture(scope="module")
def head():
    frame = table("regression", 1500)
    return setup_of(frame.assign(y=frame.y - frame.y.min()), "target.column=y").task.heads[0]


@pytest.mark.parametrize("name", ["rmsle", "pinball@0.9", "pinball"])
def test_the_dummy_is_the_best_constant(name, head):
    rows, metric = replace(head.samples.take(ROWS), weight=WEIGHT), find_metric(name, NUMBER)
    own = fit_constant(NUMBER, rows, metric.statistic).predict(rows)
    losses = [
        metric.score(Predictions(NUMBER, ROWS, rows.y, own + step, WEIGHT)) for step in (0, -0.02, 0.02)
    ]
    assert losses[0] <= min(losses) + 1e-12


def test_a_naive_forecast_is_moved_to_the_quantile(head):
    rows = replace(head.samples, naive=np.column_stack([np.roll(head.samples.y, lag) for lag in (1, 7)]))
    assert np.mean(rows.y <= fit_constant(NUMBER, rows, HIGH).predict(rows)) == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("name", ["linear", "lightgbm", "xgboost", "catboost", "knn"])
def test_a_model_aims_at_the_quantile_or_is_said_not_to(name, head):
    if name in ("xgboost", "catboost"):
        pytest.importorskip(name)
    few = ["model.params.iterations=60", "model.params.depth=3"] if name == "catboost" else []
    spec = config_of("dataset=wine", f"model={name}", *few).model
    train, val = head.samples.take(np.arange(600)), head.samples.take(np.arange(600, len(head.samples)))
    (model,) = fit_members(FitRequest(spec, NUMBER, train, 0, HIGH))
    aims = 0.78 < np.mean(val.y <= model.predict(val)) < 0.96
    said = missed_quantile(find_metric("pinball@0.9", NUMBER), spec, NUMBER)
    assert (aims, bool(said)) == (name != "knn", name == "knn")


def test_the_line_is_that_of_quantile_regression():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (600, 2))
    y, weight = X[:, 1] + (X[:, 0] + 2.2) * random.normal(size=600), random.uniform(0, 2, 600)
    ridge = Ridge().fit(X, y, weight)
    move_to_quantile(ridge, X, y, weight, HIGH)
    assert ridge.coef_ == pytest.approx(
        QuantileRegressor(quantile=0.9, alpha=0).fit(X, y, weight).coef_, abs=0.06
    )


@pytest.mark.parametrize("aim", [HIGH, LOG_MEAN])
def test_a_blend_leans_to_the_member_at_the_aim(aim):
    y = np.random.default_rng(0).lognormal(size=2000)
    members = [np.full(len(y), value) for value in (y.mean(), aim.best_constant(y, None))]
    assert blend_weights(members, y, None, aim)[1] > 0.8


@pytest.mark.parametrize("noise", [1, 1000])
def test_the_ks_that_noise_earns_is_no_signal(noise):
    run = quick(table(noise=noise, rows=600), "evaluation.metric=ks")
    assert run.result["scores"]["val"] > 0.1
    assert (run.result["verdict"] == "good") == (noise == 1)


def test_a_run_says_that_its_model_misses_the_quantile():
    run = quick(table("regression"), "model=knn", "evaluation.metric=pinball@0.9")
    assert "missed_quantile" in [finding.check for finding in run.findings]


@pytest.mark.slow
def test_rmsle_has_the_logarithm_tried():
    frame = table("regression", rows=120)
    run = quick(frame.assign(y=frame.y + 20), "evaluation.metric=rmsle", "evaluation=standard")
    assert ["target.transform=log1p"] in [own["overrides"] for own in run.result["diagnosis"]["tried"]]
