"""What an override or an experiment keeps of the dataset's file."""

from pathlib import Path

import pytest
from support import config_of, notes, quick, table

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
