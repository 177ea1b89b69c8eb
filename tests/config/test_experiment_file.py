"""An experiment file that is written like a command line."""

import json
import shlex
from pathlib import Path

import pytest
from support import config_of

from basefit.config.compose import Request, plan
from basefit.config.options import GROUPS
from basefit.errors import BasefitError

OPTIONS = {
    "dataset": "iris",
    "target": "multiclass",
    "splitter": "holdout",
    "model": "tree",
    "evaluation": "quick",
    "tuning": "optuna",
    "tracking": "mlflow",
    "experiment": "deep_tree",
}


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def experiment(text, *overrides):
    write("experiments/mine.yaml", text)
    return config_of("experiment=mine", *overrides)


@pytest.mark.parametrize("group", GROUPS)
def test_a_groups_name_chooses_its_option(group):
    assert experiment(f"{group}: {OPTIONS[group]}") == config_of(f"{group}={OPTIONS[group]}") != config_of()


def test_it_composes_as_the_defaults_list_does():
    long = experiment("defaults: [override /dataset: iris, override /model: knn]\nmodel: {params: {p: 1}}")
    assert experiment("dataset: iris\nmodel: knn\nmodel.params.p: 1") == long
    assert experiment("defaults: [override /model: knn, _self_]\ndataset: iris\nmodel.params.p: 1") == long


def test_the_command_line_wins():
    config = experiment("dataset: iris\nmodel: knn\nsplitter.folds: 3", "model=tree", "splitter.folds=4")
    assert config == config_of("dataset=iris", "model=tree", "splitter.folds=4")


def test_an_experiment_wins_over_the_one_that_it_builds_on():
    write("experiments/base.yaml", "dataset: iris\nmodel: knn\nseed: 1\nsplitter.folds: 3")
    config = experiment("experiment: base\nmodel: tree\nseed: 2")
    assert config == config_of("dataset=iris", "model=tree", "seed=2", "splitter.folds=3")


def test_dotted_keys_keep_the_users_words_and_add_to_the_datasets_lists():
    write("conf/dataset/2024_01.yaml", "drop: [leak]")
    config = experiment("dataset: 2024_01\ndataset.drop: [no]\ndataset.derive.a.b: x / 2")
    assert (config.dataset.drop, config.dataset.derive) == (("leak", "no"), {"a.b": "x / 2"})


def test_it_may_list_a_sweep():
    sweep = "hydra: {mode: MULTIRUN, sweeper: {params: {model: 'knn,tree'}}}"
    write("experiments/mine.yaml", f"dataset: iris\nmodel: linear\n{sweep}")
    configs = [job.config for job in plan(Request(("experiment=mine",))).jobs]
    assert configs == [config_of("dataset=iris", f"model={name}") for name in ("knn", "tree")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dataset: irs", "dataset=irs is not an option. Did you mean 'iris'"),
        ("defaults: [override /dataset: irs]", "dataset=irs is not an option. Did you mean 'iris'"),
        ("dataset: data/bank.csv", "For a file, write dataset.path=data/bank.csv"),
        ("target: churned", "For a column, write target.column=churned"),
        ("experiment: deep", "experiment=deep is not an option"),
        ("experiment: mine", "a file builds on itself"),
        ("splitter.fold: 3", "splitter.fold is not a config key. Did you mean 'splitter.folds'"),
        ("defaults: [override /model: knn]\nmodel: tree", "chooses the model twice"),
        ("defaults: knn\nmodel: tree", "defaults must be a list"),
    ],
)
def test_a_mistake_is_refused_by_name(text, message):
    with pytest.raises(BasefitError, match=message):
        experiment(text)


@pytest.mark.slow
def test_the_stored_config_and_the_printed_command_repeat_the_run(cli):
    write("experiments/mine.yaml", "dataset: iris\nmodel: tree\nsplitter: holdout\nevaluation: quick")
    first = json.loads(cli("run", "experiment=mine", "workers=1", "--json").out)
    (folder,) = Path("outputs").glob("*/config.yaml")
    by_command = json.loads(cli(*shlex.split(first["command"])[1:], "--json").out)
    Path("experiments/mine.yaml").unlink()
    by_config = json.loads(cli("run", "--config-dir", folder.parent, "--config-name", "config", "--json").out)
    assert first["config"]["model"]["name"] == "tree"
    assert first["config"] == by_command["config"] == by_config["config"]
    assert first["scores"] == by_command["scores"] == by_config["scores"]
