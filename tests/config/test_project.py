import os
import shlex
from pathlib import Path

import pytest
from support import FAST, saved, table

import basefit
from basefit.config.project import in_project, project_root
from basefit.config.typed_paths import command_from_subfolder, overrides_from_project

OURS = "path: table.csv\ntarget: y\n"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("files", "root"),
    [
        ({"conf/dataset/a.yaml": OURS}, "."),
        ({"experiments/a.yaml": "dataset.path: a.csv\ntarget.column: y\n"}, "."),
        ({"outputs/tables/0123456789abcdef.parquet": "", "a/b/outputs/plot.png": ""}, "."),
        ({"conf/dataset/a.yaml": OURS, "a/conf/dataset/b.yaml": OURS}, "a"),
        ({"conf/dataset/a.yaml": OURS, "a/b/conf/model/mine.yaml": ""}, "a/b"),
        ({"conf/dataset/a.yaml": OURS, "a/.git": ""}, "a/b"),
        (
            {
                "conf/dataset/mnist.yaml": "path: x\ntarget: y\nbatch_size: 8\n",
                "outputs/2024-01-01/main.log": "",
            },
            "a/b",
        ),
        ({"conf/dataset/a.yaml": "{", "experiments/a.yaml": "model: resnet\n"}, "a/b"),
    ],
)
def test_only_a_parent_with_basefits_own_files_is_the_project(files, root, tmp_path, monkeypatch):
    write(files | {"a/b/notes.txt": ""})
    monkeypatch.chdir("a/b")
    assert project_root() == tmp_path / root


def test_a_home_is_no_project_for_its_folders(tmp_path, monkeypatch):
    write({"conf/dataset/a.yaml": OURS, "a/notes.txt": ""})
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir("a")
    assert project_root() == tmp_path / "a"


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("dataset.path=../x.csv,y.csv,/z.csv,~/w.csv", "dataset.path=x.csv,a/y.csv,/z.csv,~/w.csv"),
        ("dataset.join.j={path:j.csv,by:[k=path]}", "dataset.join.j={path:a/j.csv,by:[k=path]}"),
        ("dataset.join.j.path=j.csv", "dataset.join.j.path=a/j.csv"),
        ("tuning.storage=sqlite:///s.db", 'tuning.storage="sqlite:///a/s.db"'),
        ("tuning.storage=postgresql://host/db", "tuning.storage=postgresql://host/db"),
        ("dataset.path=${oc.env:TABLE}", "dataset.path=${oc.env:TABLE}"),
        ("dataset.sql=from 'y.csv' where b='x.y'", "dataset.sql=\"from 'a/y.csv' where b='x.y'\""),
        ("hydra.sweep.subdir=x", "hydra.sweep.subdir=x"),
        ("dataset.derive.path=b", "dataset.derive.path=b"),
        ("dataset.path=glob(*.csv)", "dataset.path=a/y.csv"),
    ],
)
def test_typed_paths_are_stored_as_seen_from_the_project(typed, stored, monkeypatch):
    write({"conf/dataset/a.yaml": OURS, "a/y.csv": ""})
    monkeypatch.chdir("a")
    with in_project():
        assert overrides_from_project([typed], True) == [stored]
        again = shlex.split(command_from_subfolder(shlex.join(["basefit", "run", "-m", stored])))[3:]
        assert overrides_from_project(again, True) == [stored]


@pytest.mark.slow
def test_commands_work_from_a_subfolder(cli, tmp_path, monkeypatch):
    write({"conf/dataset/mine.yaml": OURS + "join: {k: {path: kinds.csv, by: [kind]}}\n"})
    write({"kinds.csv": "kind,size\nred,1\ngreen,2\nblue,4\n", "work/kinds.csv": "wrong\n1\n"})
    saved(table(rows=90))
    monkeypatch.chdir("work")
    saved(table(rows=70, seed=1))
    first = cli("run", "dataset=mine", *FAST, "name=first", "--json").json
    assert first["rows"]["total"] == 90 and Path(first["run"]).parent == tmp_path / "outputs"
    second = cli("run", "dataset=mine", "dataset.path=table.csv", *FAST, "--json").json
    assert (second["rows"]["total"], second["config"]["dataset"]["path"]) == (70, "work/table.csv")
    done = cli("predict", "first", "table.csv", "-o", "out.csv", "--json").json
    assert (done["rows"], done["warnings"]) == (70, [])
    assert cli("predict", "first", "--sql", "from 'table.csv'", "-o", "out.csv", "--json").json["rows"] == 70
    assert cli("show", os.path.relpath(first["run"]), "--json").json["name"] == "first"
    assert cli("init", "table.csv", "--target", "y", "--name", "other").status == 0
    assert "work/table.csv" in (tmp_path / "conf/dataset/other.yaml").read_text()
    assert len(basefit.load("first").predict("table.csv")) == 70
    assert basefit.run("dataset=mine", *FAST, data="table.csv").result["rows"]["total"] == 70
    assert len(cli("list", "--json").json) == 3
    assert sorted(os.listdir()) == ["kinds.csv", "out.csv", "table.csv"]
