import pytest
from support import config_of

from basefit.config.compose import model_option
from basefit.diagnosis.switching import switch_model


@pytest.mark.parametrize("told", [True, False])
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
        ("experiment=memoriser",),
    ],
)
def test_a_switch_leaves_exactly_the_shipped_model(own, target, told):
    switch = switch_model(config_of(*own), target, own if told else None)
    assert config_of(*own, *switch).model == model_option(target)


def test_a_switch_is_short_when_the_user_set_nothing():
    assert switch_model(config_of("model=tree"), "linear", ["model=tree"]) == ("model=linear",)
