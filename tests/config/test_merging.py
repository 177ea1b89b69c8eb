"""What an override or an experiment keeps of the dataset's file."""

import shlex
from pathlib import Path

import pytest
from support import config_of, notes, quick, table

from basefit.errors import BasefitError

FILE = """drop: [leak]
without: [slow]
na_values: [-999]
categorical: [zip, shop]
join: {calls: {path: calls.csv, by: [id], time: at}}
"""


@pytest.fixture(autouse=True)
def files(own_folder):
    for name, text in {
        "conf/dataset/mine.yaml": FILE,
        "conf/dataset/short.yaml": "drop: [b]\n",
        "conf/dataset/kept.yaml": "query: a > -1\n",
        "experiments/last.yaml": "splitter: {method: kfold, folds: 4}\nevaluation: {level: final}\n",
        "experiments/more.yaml": "defaults: [override /dataset: mine]\ndataset: {drop: [a]}\n",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("overrides", "key", "names"),
    [
        (["dataset.drop=[b]"], "drop", ("leak", "b")),
        (["dataset.drop=[b,LEAK]"], "drop", ("b", "LEAK")),
        (["dataset.without=b"], "without", ("slow", "b")),
        (["dataset.without=[]"], "without", ("slow",)),
        (["dataset.na_values=[9999]"], "na_values", ("-999", "9999")),
        (["dataset.categorical=[code]", "dataset.numeric=[zip]"], "categorical", ("shop", "code")),
        (["experiment=more"], "drop", ("leak", "a")),
        (["experiment=more", "dataset.drop=[b]"], "drop", ("leak", "a", "b")),
        (["dataset.drop=[b]", "dataset.trusted=[leak]"], "drop", ("b",)),
        (["~dataset.drop", "dataset.drop=[b]"], "drop", ("b",)),
        (["dataset.drop=[]"], "drop", ()),
    ],
)
def test_a_list_adds_to_the_files_unless_told_otherwise(overrides, key, names):
    assert getattr(config_of("dataset=mine", *overrides).dataset, key) == names


def test_a_join_that_is_given_another_path_keeps_its_time():
    join = config_of("dataset=mine", "dataset.join={calls:{path:new.csv}}").dataset.join["calls"]
    assert (join.path, join.time) == ("new.csv", "at")


def test_a_run_says_what_the_file_keeps_out():
    run = quick(table(rows=60), "dataset=short", "dataset.drop=[c]")
    assert list(run.result["features"]["used"]) == ["a", "kind"]
    assert "dataset.drop adds to the config file's list, which keeps 'b'" in notes(run)


def test_an_option_on_the_command_line_beats_an_experiments_key():
    config = config_of("experiment=last", "splitter=shuffle", "evaluation=quick")
    assert (config.splitter.method, config.splitter.folds, config.evaluation.level) == ("shuffle", 4, "quick")
    assert config_of("experiment=last").evaluation.level == "final"


@pytest.mark.slow
def test_a_run_says_that_its_query_replaces_the_files_and_how_to_keep_both():
    frame = table(rows=200)
    both = notes(quick(frame, "dataset=kept", "dataset.query=b > -1")).split("write ")[1].removesuffix(".")
    run = quick(frame, "dataset=kept", *shlex.split(both))
    assert run.result["rows"]["total"] == len(frame.query("a > -1 and b > -1")) and "replaces" not in notes(
        run
    )


@pytest.mark.parametrize(
    ("overrides", "ignored"),
    [
        (["splitter=holdout", "splitter.folds=3"], ["splitter.folds"]),
        (["splitter=kfold", "splitter.val_size=0.3", "tuning.trials=3"], ["splitter.val_size", "tuning"]),
        (["splitter=shuffle", "splitter.folds=3", "splitter.val_size=0.3"], []),
    ],
)
def test_a_key_that_the_chosen_option_does_not_read_is_named(overrides, ignored):
    said = [f.message for f in quick(table(rows=100), *overrides).findings if f.check == "ignored_setting"]
    assert len(said) == len(ignored) and all(key in " ".join(said) for key in ignored)


def test_ones_own_parts_are_not_passed_over():
    with pytest.raises(BasefitError, match="Add splitter=predefined"):
        quick(
            table(rows=60).assign(part=["train", "val", "test"] * 20), "splitter=auto", "splitter.column=part"
        )
