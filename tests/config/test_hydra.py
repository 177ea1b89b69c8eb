"""What a Hydra user expects. Most of it is settled as the config is composed, so few tests fit a model."""

import logging
import os
import shlex
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from support import config_of, saved, table

import basefit
from basefit.config.compose import Request, plan
from basefit.config.words import override

CHEAP = ("dataset=iris", "evaluation=quick", "splitter=holdout", "model=dummy", "workers=1")
RECORDER = """
import logging, os
from hydra.core.hydra_config import HydraConfig

class Recorder:
    def note(self, *words):
        with open("calls", "a") as calls:
            print(*words, file=calls)
    def on_run_start(self, config, **_): self.note("run_start", config.seed)
    def on_run_end(self, job_return, **_): self.note("run_end", job_return.return_value["status"])
    def on_multirun_start(self, **_): self.note("multirun_start"); self.started = True
    def on_multirun_end(self, **_): self.note("multirun_end")
    def on_job_start(self, config, **_):
        logging.getLogger("mine").info("hello")
        self.note("job_start", config.seed, os.environ.get("MARK"), hasattr(self, "started"))
    def on_job_end(self, job_return, **_):
        stored = os.path.exists(HydraConfig.get().runtime.output_dir + "/result.json")
        self.note("job_end", job_return.status.name, stored)
"""
RECORDED = ("+hydra.callbacks.own._target_=recorder.Recorder", "+hydra.job.env_set.MARK=set")


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def sweep(*overrides, columns=()):
    return [job.config for job in plan(Request(overrides, True), lambda _, features=False: columns).jobs]


def calls():
    return Path("calls").read_text().splitlines()


@pytest.mark.slow
def test_a_chosen_folder_is_found_kept_and_gives_no_free_look(cli):
    words = ("run", *CHEAP, "hydra.run.dir=elsewhere/größe")
    assert cli(*words).status == 0
    assert basefit.load().path == Path("elsewhere/größe").absolute()
    assert len(basefit.compare()) == 1
    assert basefit.load().test().result["test_looks"] == 1
    stored = Path("elsewhere/größe/result.json").read_bytes()
    assert "holds a run already" in cli(*words, "seed=1").err
    assert Path("elsewhere/größe/result.json").read_bytes() == stored
    shutil.rmtree("elsewhere")
    assert basefit.run(*words[1:], "seed=1").test().result["test_looks"] == 2


@pytest.mark.parametrize("folder", [".", "outputs", "outputs/ledger/x", "mine"])
def test_a_folder_that_holds_other_things_is_refused(cli, folder):
    write("mine/config.yaml", "mine")
    assert "hydra.run.dir" in cli("run", *CHEAP, f"hydra.run.dir={folder}").err
    assert Path("mine/config.yaml").read_text() == "mine"


def test_a_refused_run_leaves_no_chosen_folder(cli):
    assert cli("run", *CHEAP, "dataset.drop=typo", "hydra.run.dir=a/b").status == 2
    assert not Path("a").exists()


@pytest.mark.slow
def test_a_printed_command_does_not_ask_for_the_folder_that_is_taken(cli):
    write("experiments/fixed.yaml", "hydra:\n  run:\n    dir: runs/${model.name}\n")
    write("more/splitter/own.yaml", "method: holdout\n")
    first = basefit.run(*CHEAP, "splitter=own", "experiment=fixed", "hydra.searchpath=[file://more]")
    assert first.path == Path("runs/dummy").absolute()
    assert cli(*shlex.split(first.result["command"])[1:], "--json").json["folds"] == first.result["folds"]


@pytest.mark.slow
def test_a_sweep_in_chosen_folders_is_found_and_resumed(cli):
    words = ("run", "-m", *CHEAP, "hydra.sweep.dir=mine", "hydra.sweep.subdir=seed/${seed}", "--json")
    assert [result["run"] for result in cli(*words, "seed=3,4").json] == ["mine/seed/3", "mine/seed/4"]
    assert "--resume" in cli(*words, "seed=3,4").err
    assert "2 finished jobs skipped" in cli(*words, "seed=3,4,5", "--resume").err
    assert [result["job"] for result in cli("show", "latest", "--json").json] == [0, 1, 2]
    assert cli(*words, "seed=3", "name=other", "--resume").json["run"] == "mine/seed/3-3"


def test_override_dirname_names_a_job():
    words = ("seed=1,2", "name=a", "hydra.sweep.subdir=${hydra.job.num}_${hydra.job.override_dirname}")
    jobs = plan(Request((*words, "hydra.job.config.override_dirname.exclude_keys=[name]"), True)).jobs
    assert [job.hydra.subdir for job in jobs] == ["0_seed=1", "1_seed=2"]


def test_a_lone_run_gets_its_hooks_and_the_host_keeps_its_state():
    from hydra.core.singleton import Singleton
    from omegaconf.basecontainer import BaseContainer

    def state():
        logs = list(logging.root.handlers), logging.root.level
        return dict(Singleton._instances), dict(BaseContainer._resolvers), os.environ.get("MARK"), logs

    write("recorder.py", RECORDER)
    config_of()
    before = state()
    run = basefit.run(*CHEAP, *RECORDED, "seed=4", "hydra/job_logging=default", "hydra.output_subdir=.hydra")
    assert calls() == ["run_start 4", "job_start 4 set False", "job_end COMPLETED True", "run_end ok"]
    assert "hello" in (run.path / "basefit.log").read_text()
    assert "seed=4" in (run.path / ".hydra/overrides.yaml").read_text()
    assert state() == before


@pytest.mark.slow
@pytest.mark.parametrize("launcher", [(), ("hydra/launcher=joblib", "hydra.launcher.n_jobs=${workers}")])
def test_a_sweep_gets_its_hooks(cli, launcher):
    write("recorder.py", RECORDER)
    assert cli("run", "-m", *CHEAP, *RECORDED, *launcher, "dataset.drop=[],typo").status == 1
    start = "job_start 0 set True"
    assert calls() == [
        "multirun_start",
        start,
        "job_end COMPLETED True",
        start,
        "job_end FAILED True",
        "multirun_end",
    ]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--config-dir typo", "typo"),
        ("hydra.searchpath=[file://typo]", "typo"),
        ("hydra.job.chdir=true", "hydra.job.chdir"),
        ("+hydra.runn.dir=x", "hydra.runn"),
        ("+hydra.job.chdirr=true", "hydra.job.chdirr"),
        ("hydra.help.header=x", "hydra.help"),
        ("hydra.runtime.cwd=x", "hydra.runtime.cwd"),
        ("hydra.job.env_copy=[NO_SUCH_NAME]", "NO_SUCH_NAME"),
        ("hydra/launcher=joblib", "Add -m"),
        ("+hydra.callbacks.own._target_=no.Such", "no.Such"),
        ("name=${modle.name}", "modle.name"),
        ("name=${hydra:job.num}", "job.num"),
        ("dataset.path=${oc.env:NO_SUCH_NAME}/t.csv", "NO_SUCH_NAME"),
        ("model.max_depth=3", "model.max_depth"),
        ("-m hydra.verbose=true,false", "cannot be swept"),
        ("-m hydra.run.dir=x", "hydra.sweep.dir"),
        ("-m hydra.sweeper._target_=no.Such", "no.Such"),
        ("-m hydra.launcher._target_=no.Such", "no.Such"),
        ("-m hydra.sweeper.max_batch_size=0", "max_batch_size"),
        ("-m seed=0,1 hydra.sweep.subdir=same", "hydra.sweep.subdir"),
        ("-m hydra.sweep.subdir=../out", "hydra.sweep.subdir"),
        ("-m seed=0,1 hydra.sweep.dir=s${seed}", "hydra.sweep.dir"),
        ("-m seed=shuffle(range(1000000000000))", "10,000"),
        ("-m seed=range(200) splitter.test.seed=range(200)", "10,000"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(cli, words, named):
    refused = cli("run", *words.split())
    assert refused.status == 2 and named in refused.err
    assert not list(Path().glob("outputs/*"))


def test_overrides_interpolate(monkeypatch):
    monkeypatch.setenv("PLACE", "data")
    words = ("dataset.path=${oc.env:PLACE}/t.csv", "target.column=${oc.env:PLACE}", "seed=0,1")
    configs = sweep(*words, "name=${model.name}-${now:%Y}-${hydra:job.num}-${hydra:runtime.choices.splitter}")
    assert (configs[0].dataset.path, configs[0].target.column) == ("data/t.csv", ("data",))
    assert [config.name for config in configs] == [f"lightgbm-{datetime.now():%Y}-{n}-auto" for n in (0, 1)]


def test_a_job_is_repeated_with_the_values_that_its_place_gave():
    write("experiments/own.yaml", "seed: ${hydra:job.num}\n")
    words = ("experiment=own", "splitter.folds=3,4", "hydra.sweep.dir=s", "name=${hydra:runtime.output_dir}")
    job = plan(Request(words, True)).jobs[1]
    assert (job.config.seed, job.config.name) == (1, str(Path("s/1").absolute()))
    assert config_of(*job.flags, *job.overrides) == job.config


@pytest.mark.slow
def test_the_name_of_a_column_or_file_stays_literal():
    path = saved(table().rename(columns={"y": "${seed}", "c": "${x}"}), "${name}.csv")
    run = basefit.run(*CHEAP[1:], f"dataset.path={path}", "target.column=${seed}", "dataset.drop=[${x}]")
    assert run.result["heads"][0]["column"] == "${seed}" and "${x}" in run.result["features"]["excluded"]
    assert config_of(override("dataset.id", "${seed}")).dataset.id == "${seed}"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("choice(010, 房价,'a,b')", ["010", "房价", "a,b"]),
        ("sort(b,a)", ["a", "b"]),
        ("range(2023,2025)", ["2023", "2024"]),
        ("glob(a*,exclude=ab)", ["aa", "a,c"]),
        ("range(km)", ["range(km)"]),
    ],
)
def test_sweep_functions_work_on_text(text, values):
    configs = sweep(f"dataset.group={text}", columns=["aa", "ab", "a,c", "b"])
    assert [config.dataset.group for config in configs] == values


def test_each_experiment_brings_its_own_sweeper_params():
    write("experiments/a.yaml", "hydra: {sweeper: {params: {seed: '1,2'}}}\n")
    write("experiments/mine/b.yaml", "hydra: {sweeper: {params: {target.positive: no}}}\n")
    found = [(config.seed, config.target.positive) for config in sweep("experiment=a,mine/b")]
    assert found == [(1, None), (2, None), (0, "no")]


def test_yaml_keeps_the_users_words():
    write("conf/target/own.yaml", "positive: no\ncolumn: 010\n")
    write("experiments/own.yaml", "dataset: {drop: [on, 1e3, 1.50], quoted: no}\nsplitter: {stratify: no}\n")
    config = config_of("target=own", "experiment=own")
    assert (config.target.positive, config.target.column) == ("no", ("010",))
    assert (config.dataset.drop, config.dataset.quoted) == (("on", "1e3", "1.50"), False)
    assert config.splitter.stratify is False


def test_a_model_may_be_written_with_a_target():
    write("conf/model/mine/stump.yaml", "_target_: a.Tree\nmax_depth: 1\nrandom_state: ${seed}\nseeds: 2\n")
    config = config_of("model=mine/stump", "seed=7", "model.max_depth=3", "name=d${model.max_depth}")
    assert (config.model.estimator, config.model.seeds, config.name) == ("a.Tree", 2, "d3")
    assert config.model.name == "mine/stump"
    assert config.model.params == {"max_depth": 3, "random_state": 7}
    write("conf/model/both.yaml", "classifier: a.B\nparams: {c: 1}\n")
    model = config_of("model=both").model
    assert (model.estimator, model.classifier, model.params) == (None, "a.B", {"c": 1})


def test_cfg_and_info_describe_hydra(cli):
    assert cli("run", "hydra.run.dir=x", "--cfg", "hydra", "-p", "hydra.run").out == "dir: x\n"
    assert "model/knn" in cli("run", "model=knn", "--info", "defaults").out


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("basefit co", ["compare"]),
        ("basefit run spl", ["splitter.", "splitter="]),
        ("basefit run splitter.test.s", ["splitter.test.seed=", "splitter.test.size="]),
        ("basefit run -m model=knn,li", ["model=knn,lightgbm", "model=knn,linear"]),
        ("basefit run splitter.copies=", ["splitter.copies=together", "splitter.copies=free"]),
        ("basefit run --resu", ["--resume"]),
        ("basefit run dataset.path=", []),
    ],
)
def test_tab_completes(cli, monkeypatch, line, offered):
    monkeypatch.setenv("COMP_LINE", line)
    assert cli("-sc", "query=fish").out.split() == offered


def test_bash_is_given_the_part_after_the_equals_sign(cli, monkeypatch):
    monkeypatch.setenv("COMP_LINE", "basefit run model=kn")
    assert cli("-sc", "query=bash", "basefit", "kn", "=").out == "knn \n"
    script = cli("run", "-sc", "install=bash").out + "complete -p basefit"
    assert b"query=bash" in subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
