"""`model.time_limit`. The members' costs are given, so that nothing here depends on the machine's speed."""

import pytest
import yaml
from support import checks, quick, setup_of, table

import basefit
from basefit.errors import BasefitError
from basefit.evaluation import sizing
from basefit.models.spec import members_of

COSTS = {"lightgbm": 100, "linear": 10, "gaussian_process": 300}
BLEND = ("model=blend", "splitter.folds=2")


@pytest.fixture
def costs(monkeypatch):
    monkeypatch.setattr(sizing, "_seconds", lambda setup, model, limit: COSTS[next(iter(members_of(model)))])


def sized(limit):
    setup = setup_of(
        table(), "target.column=y", "evaluation=quick", "model=blend", f"model.time_limit={limit}"
    )
    return members_of(sizing.sized_blend(setup, limit))


@pytest.mark.slow
def test_a_longer_limit_adds_members_and_then_seeds(costs):
    seeds = [{name: member.seeds for name, member in sized(limit).items()} for limit in (130, 150, 520, 5000)]
    assert seeds == [
        {"lightgbm": 1},
        {"lightgbm": 1, "linear": 1},
        {"lightgbm": 1, "linear": 1, "gaussian_process": 1},
        {"lightgbm": 4, "linear": 1, "gaussian_process": 4},
    ]


def test_a_short_limit_hurries_the_booster_and_a_hopeless_one_is_refused(costs):
    assert sized(50)["lightgbm"].params["n_estimators"] == 30
    with pytest.raises(BasefitError, match=r"too short.* Set model.time_limit=80\b"):
        sized(10)


@pytest.mark.slow
def test_the_stored_config_repeats_the_choice_without_the_clock(costs, monkeypatch, cli):
    run = quick(table(), *BLEND, "model.time_limit=170")
    stored = yaml.safe_load((run.path / "config.yaml").read_text())["model"]
    assert [name for name, keys in stored["members"].items() if keys] == ["lightgbm", "linear"]
    monkeypatch.setattr(sizing, "_seconds", None)
    again = cli("run", "--config-path", run.path, "--config-name", "config", "--json")
    assert again.json["scores"] == run.result["scores"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_run_that_is_out_of_time_keeps_its_score_and_its_audit(monkeypatch):
    monkeypatch.setattr("basefit.runs.time_limit.FITS_END_AT", 0.0)
    frame = table().assign(copy=lambda rows: rows.y)
    run = basefit.run(*BLEND, "target.column=y", "splitter=kfold", "model.time_limit=600", data=frame)
    assert {"target_leak", "reference_failed"} <= set(checks(run))
    assert "model.time_limit left no time" in (run.path / "run.log").read_text()


def test_only_a_blend_takes_a_limit():
    with pytest.raises(BasefitError, match="Add model=blend"):
        quick(table(), "model.time_limit=60")
