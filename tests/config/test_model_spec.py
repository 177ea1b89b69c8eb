"""A model is resolved once, into the run's config, and nothing goes by its name."""

import json
import shutil
from pathlib import Path

import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import FAST, config_of, quick, saved, table

import basefit
from basefit.config.model_traits import complexity_of, shipped_models
from basefit.diagnosis.knobs import KnobContext, check_knobs, turn_knobs
from basefit.errors import BasefitError
from basefit.runs.session import digest

STUMP = "name: stump\nregressor: sklearn.tree.DecisionTreeRegressor\nparams: {max_depth: 1}\n"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.mark.parametrize("name", shipped_models())
def test_a_shipped_model_has_its_rank_and_known_knobs(name):
    check_knobs(model := shipped_models()[name])
    assert (model.complexity is None) == (name == "custom")


@pytest.mark.parametrize(
    ("overrides", "like"),
    [
        (("model=custom", "model.estimator=sklearn.linear_model.Lasso"), "linear"),
        (("model=custom", "model.estimator=sklearn.neighbors.KNeighborsRegressor"), "knn"),
        (("model=linear", "model.estimator=sklearn.ensemble.RandomForestRegressor"), "random_forest"),
        (("model=lightgbm", "model.name=linear"), "lightgbm"),
        (("model=stump",), "tree"),
    ],
)
def test_traits_follow_the_estimator(overrides, like):
    write("conf/model/stump.yaml", STUMP)
    model, shipped = config_of(*overrides).model, shipped_models()[like]
    assert (model.complexity, model.knobs) == (shipped.complexity, shipped.knobs)


def test_an_unknown_estimator_ranks_between_the_boosters_and_a_blend():
    models = (["model=lightgbm"], ["model=custom", "model.estimator=sklearn.svm.SVR"], ["model=blend"])
    first, second, third = (complexity_of(config_of(*words).model) for words in models)
    assert first < second < third


def test_a_pipeline_ranks_as_its_last_step():
    model = make_pipeline(StandardScaler(), Ridge())
    run = basefit.run(
        "evaluation=quick", "splitter=holdout", data=table("regression", 60), target="y", model=model
    )
    assert run.result["config"]["model"]["complexity"] == shipped_models()["linear"].complexity


@pytest.mark.slow
def test_a_file_alone_gives_a_new_model_its_advice():
    knobs = "knobs: {C: {simpler: 0.01, richer: 10}}\n"
    write("conf/model/svm.yaml", "name: svm\nregressor: sklearn.svm.SVR\nparams: {C: 0.01}\n" + knobs)
    result = quick(table("regression", 150), "model=svm", "evaluation=standard", "splitter=holdout").result
    assert ["model.params.C=10"] in [found["overrides"] for found in result["suggestions"]]
    with pytest.raises(BasefitError, match=r"model\.knobs\.C=penalti.*penalty"):
        quick(table("regression", 60), "model=svm", "model.knobs.C=penalti")


@pytest.mark.parametrize(("now", "simpler", "richer"), [(1, None, 6), (4, 2, 6), (9, 2, None), (None, 2, 6)])
def test_a_knob_is_never_turned_the_wrong_way(now, simpler, richer):
    situation = KnobContext({"depth": {"simpler": 2, "richer": 6}}, {"depth": now}, False, 100, 0.5)
    assert [turn_knobs(situation, way).get("depth") for way in (True, False)] == [simpler, richer]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "name"), [("dummy", "floor"), ("ets", "theta"), ("linear", "dummy")])
def test_a_name_changes_no_score(model, name):
    frame = table("regression", 60).assign(day=range(60))
    words = (f"model={model}", "target=forecast", "dataset.time=day", "splitter=holdout")
    assert quick(frame, *words, f"model.name={name}").scores.val == quick(frame, *words).scores.val


def test_traits_do_not_name_a_study_but_an_edited_partner_does():
    def name(*words):
        return digest(config_of("model=linear", "model.average_with=[stump]", *words).model)

    write("conf/model/stump.yaml", STUMP)
    before = name()
    assert name("model.complexity=9", "model.knobs.alpha=null") == before
    write("conf/model/stump.yaml", STUMP.replace("1", "2"))
    assert name() != before


def test_a_partner_is_its_file_alone_with_the_runs_seed():
    write("conf/model/stump.yaml", STUMP.replace("1}", "1, random_state: '${seed}'}"))
    model = config_of("experiment=memoriser", "seed=7", "model.average_with=[stump]").model
    assert model.partners["stump"]["params"] == {"max_depth": 1, "random_state": 7}
    with pytest.raises(BasefitError, match="filled in"):
        config_of("model.average_with=[stump]", "model.partners.stump.params.max_depth=3")


@pytest.mark.slow
def test_an_average_outlives_its_partners_file(cli):
    write("mine/model/stump.yaml", STUMP)
    frame = table("regression", 120)
    words = (*FAST, f"dataset.path={saved(frame)}", "target.column=y", "--config-dir", "mine", "--json")
    alone = [cli("run", *words, f"model={name}").json["run"] for name in ("linear", "stump")]
    both = cli("run", *words, "model.average_with=[stump]").json
    shutil.rmtree("mine")
    final = [basefit.load(run).finalize().predict(frame) for run in (*alone, both["run"])]
    assert final[2] == pytest.approx((final[0] + final[1]) / 2)
    again = cli("run", "--config-dir", both["run"], "--config-name", "config", "--json").json
    assert again["scores"]["val"] == both["scores"]["val"]


@pytest.mark.slow
def test_an_earlier_releases_average_is_not_finalized_with_an_edited_partner():
    write("conf/model/stump.yaml", STUMP)
    file = quick(table("regression", 120), "model.average_with=[stump]").path / "result.json"
    stored = json.loads(file.read_text())
    del stored["config"]["model"]["partners"], stored["fitted_model"]["partners"]
    file.write_text(json.dumps(stored))
    basefit.load(file.parent).finalize()
    write("conf/model/stump.yaml", STUMP.replace("1", "5"))
    with pytest.raises(BasefitError, match="stump, which is no longer the model that was scored"):
        basefit.load(file.parent).finalize()
