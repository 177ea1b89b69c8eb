from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import config_of, quick, saved, table

import basefit
from basefit import BasefitError
from basefit.config.compose import Request, plan
from basefit.config.words import merge_overrides, override


@pytest.mark.parametrize("name", ["房价", "Weight (kg)", "2024", "no", "010", "1e3", "a=b", "${x}", "größe~"])
def test_a_column_is_named_as_typed(name):
    assert config_of(f"target.column={name}").target.column == (name,)
    assert config_of(f"dataset.drop=[{name},b]").dataset.drop == (name, "b")


@pytest.mark.slow
@settings(max_examples=25)
@given(st.text(min_size=1, max_size=8))
def test_any_name_survives_being_written_as_an_override(name):
    config = config_of(override("dataset.drop", [name, "b"]), override("dataset.id", name))
    assert (config.dataset.drop, config.dataset.id) == ((name, "b"), name)


def test_a_path_may_hold_an_equals_sign():
    Path("year=2024").mkdir()
    assert quick(None, f"dataset.path={saved(table(), 'year=2024/a.csv')}").result["rows"]["total"] == 300


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [
        ("splitter.fold=3", "splitter.folds"),
        ("model=lightgmb", "'lightgbm'"),
        ("splitter.folds=many", "whole number"),
        ("splitter.test.size=1.5", "below 1"),
        ("splitter.copies=togther", "'together'"),
        ("dataset.drop=[knd]", "'kind'"),
        ("model.params.max_itr=5", "'max_iter'"),
        ("evaluation.metric=roc_acu", "'roc_auc'"),
        ("evaluation.metric=rmse", "does not suit"),
        ("seed=1,2", "Add -m"),
    ],
)
def test_a_mistake_is_refused_before_any_folder_is_made(mistake, hint):
    with pytest.raises(BasefitError, match=hint):
        quick(table(), mistake)
    assert not Path("outputs").exists()


def test_a_sweep_is_the_product_of_its_axes():
    jobs = plan(
        Request(("model=knn", "model.params.n_neighbors=range(1,4)", "target.column=a,房价"), True)
    ).jobs
    found = [(job.config.model.params["n_neighbors"], *job.config.target.column) for job in jobs]
    assert found == [(k, name) for k in (1, 2, 3) for name in ("a", "房价")]


def test_a_users_own_files_win():
    for path, text in {
        "conf/model/tree.yaml": "name: tree\nclassifier: sklearn.tree.ExtraTreeClassifier\n",
        "conf/dataset/mine.yaml": "path: mine.csv\ntarget: y\n",
        "experiments/study.yaml": "defaults: [override /dataset: mine, override /model: tree]\nseed: 9\n",
    }.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    config = config_of("experiment=study")
    assert (config.seed, config.dataset.path) == (9, "mine.csv")
    assert config.model.classifier == "sklearn.tree.ExtraTreeClassifier"


@pytest.mark.parametrize("from_frame", [True, False])
def test_the_stored_config_repeats_the_run(cli, from_frame):
    frame = table().rename(columns={"y": "${y} 2024"})
    source = (frame,) if from_frame else (None, f"dataset.path={saved(frame)}")
    run = quick(*source, "target.column=${y} 2024", "seed=3", "dataset.query=a > -1")
    again = cli("run", "--config-dir", run.path, "--config-name", "config", "--json")
    assert again.json["folds"] == run.result["folds"]


def test_fixes_that_extend_one_list_are_united():
    merged = merge_overrides(["seed=1", "dataset.drop=[a]"], ["dataset.drop=[a,b]", "dataset.drop=[a,c]"])
    assert merged == ["seed=1", "dataset.drop=[a,b,c]"]


def test_a_hosts_hydra_logging_and_directory_are_left_alone():
    import logging

    from hydra import compose, initialize
    from hydra.core.global_hydra import GlobalHydra

    before = Path.cwd(), list(logging.root.handlers), logging.root.level
    with initialize(version_base=None):
        own = GlobalHydra.instance().hydra
        basefit.run("dataset=iris", "evaluation=quick", "model=tree")
        assert GlobalHydra.instance().hydra is own
        assert compose(overrides=["+a=1"]).a == 1
    assert (Path.cwd(), logging.root.handlers, logging.root.level) == before
