import pytest
from support import config_of

from basefit.config.compose import Request, model_option, plan
from basefit.diagnosis.switching import switch_model
from basefit.runs.dry_run import DryRun


def switched(own, target):
    job = plan(Request(tuple(own))).jobs[0]
    return switch_model(job.config, target, DryRun(job, None, None))


@pytest.mark.parametrize("target", ["linear", "lightgbm"])
@pytest.mark.parametrize(
    "own",
    [
        ("model=knn", "model.params.n_neighbors=5"),
        ("model=tree", "model.params={max_depth:3,ccp_alpha:0.1}"),
        ("model=random_forest", "model.params.n_estimators=7", "model.preprocessing=plain"),
        ("model=custom", "model.estimator=sklearn.svm.SVC", "model.params.C=3"),
        ("model=lightgbm", "model.early_stopping=false", "model.classifier_params.num_leaves=2"),
        ("model=blend",),
        ("model=dummy", "model.name=floor", "model.complexity=3", "~model.params.subsample"),
        ("experiment=memoriser",),
    ],
)
def test_a_switch_leaves_exactly_the_shipped_model(own, target):
    assert config_of(*own, *switched(own, target)).model == model_option(target)


def test_a_switch_is_short_when_the_user_set_nothing():
    assert (
        switched(["model=tree"], "linear")
        == switched(["experiment=deep_tree"], "linear")
        == ("model=linear",)
    )
