"""Each stored file has a format of its own, and only `migrations` knows the older ones."""

import json
import re
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest
from support import CASES, FAST, quick, saved, table

import basefit
from basefit.config.schema import Config, Dataset
from basefit.data.outcome import Outcome
from basefit.data.schema import Schema
from basefit.formats import Migration, StoredFormat
from basefit.runs.files import json_format, read_json
from basefit.runs.session import digest

SWEEP = ("run", "-m", *FAST, "dataset.path=table.csv", "target.column=y", "--json")


def raise_format(monkeypatch, name, key):
    """As if a later release called `key` what all files stored so far call `former`. Returns its number."""
    for path in Path().rglob(name):
        stored = json.loads(path.read_text())
        stored["former"] = stored.pop(key)
        path.write_text(json.dumps(stored))

    def renamed(stored):
        return {key if old == "former" else old: value for old, value in stored.items()}

    number, migrations = json_format(name).number, json_format(name).migrations
    monkeypatch.setattr(migrations, "entries", (*migrations.entries, Migration(number, number + 1, renamed)))
    return number + 1


def numbers_on_disk(folder):
    paths = [path for path in Path(folder).rglob("*.json") if "ledger" not in path.parts]
    return {(path.name, json.loads(path.read_text())["format"]) for path in paths}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "key"), [("result.json", "scores"), ("sweep.json", "numbers"), ("models.json", "sha256")]
)
def test_a_migration_alone_raises_the_format_of_one_file(cli, monkeypatch, name, key):
    saved(table())
    old = cli(*SWEEP, "seed=0,1").json
    sweep = Path(old[0]["run"]).parent
    numbers = dict(numbers_on_disk(sweep))
    number = raise_format(monkeypatch, name, key)

    resumed = cli(*SWEEP, "seed=0,1,2", "--resume").json
    assert [(run["run"], run["scores"]) for run in resumed[:2]] == [
        (run["run"], run["scores"]) for run in old
    ]
    assert numbers_on_disk(sweep) >= {(name, number)}
    assert numbers_on_disk(sweep) <= {*numbers.items(), (name, number)}
    assert numbers_on_disk(sweep / "2") <= (numbers | {name: number}).items()
    for run in (old[0], resumed[2]):
        assert len(basefit.load(run["run"]).predict(table())) == 300
        assert cli("test", run["run"], "--json").json["scores"]["test"]
    compared = cli("compare", "--json").json
    assert not compared["unfinished"]
    assert sum(len(ranking["runs"]) for ranking in compared["tables"]) == 3


@pytest.mark.parametrize("release", ["release-0.2.0", "release-0.3.0", "release-0.4.0"])
def test_stored_projects_open_after_the_format_of_results_is_raised(cli, monkeypatch, release):
    shutil.copytree(CASES / release / "project", ".", dirs_exist_ok=True)
    before = cli("compare", "--json").json
    raise_format(monkeypatch, "result.json", "scores")
    assert before["tables"] and cli("compare", "--json").json == before


def test_a_file_goes_through_the_migrations_from_its_own_format_on():
    stored_format = StoredFormat("nothing")
    assert (stored_format.number, stored_format.upgraded("")) == (1, "")
    stored_format.migrations.entries = (
        Migration(1, 1, lambda text: text + "a"),
        Migration(1, 2, lambda text: text + "b"),
        Migration(2, 3, lambda text: text + "c"),
    )
    assert stored_format.number == 3
    assert [stored_format.upgraded("", number) for number in (1, 2, 3)] == ["abc", "c", ""]


def test_a_file_of_today_is_read_as_it_was_written():
    run = quick(table())
    for name in ("result.json", "models.json"):
        assert read_json(run.path / name) == json.loads((run.path / name).read_text())


def test_every_dotted_path_of_ours_in_a_stored_file_still_resolves():
    texts = (path.read_text() for kind in ("*.json", "*.yaml", "MLmodel") for path in CASES.rglob(kind))
    paths = {path for text in texts for path in re.findall(r"\bbasefit(?:\.[A-Za-z_]\w*)+", text)}
    assert paths >= {
        "basefit.api.pyfunc",
        "basefit.models.neighbours.NeighboursRegressor",
        "basefit.models.gaussian_process.GPRegressor",
    }
    for path in (*paths, "basefit.runs.model_file.restore"):
        assert resolve_name(path)


def test_a_newer_format_is_refused_and_listed(cli):
    quick(table())
    run = quick(table())
    (run.path / "result.json").write_text(json.dumps(run.result | {"format": 2}))
    assert "Upgrade basefit" in cli("show").err
    compared = cli("compare", "--json").json
    assert (len(compared["tables"][0]["runs"]), len(compared["unfinished"])) == (1, 1)


@pytest.mark.slow
def test_format_1_opens_whole(cli):
    shutil.copytree(CASES / "format-1", "outputs")
    opened, sealed = (
        basefit.load(next(Path("outputs").glob(f"*-{name}-*"))) for name in ("opened", "sealed")
    )
    assert len(basefit.compare()) == 4
    assert len(sealed.oof) == (sealed.splits.fold_0 != "test").sum() == 85
    assert cli("report", opened.path).status == cli("show", opened.path, "--full").status == 0
    with pytest.warns(UserWarning, match="refitted"):
        assert (sealed.predict(table(rows=100)) == table(rows=100).y).mean() > 0.75
    result = sealed.test().result
    assert result["scores"]["test"] == pytest.approx(opened.result["scores"]["test"])
    assert result["test_looks"] == 2


def test_format_1s_schema_is_read_though_its_models_are_refitted():
    (path,) = (CASES / "format-1").glob("*-sealed-*/models.json")
    stored = json.loads(path.read_text())["schema"]
    schema = Schema.from_json(read_json(path)["schema"])
    assert schema.outcomes == (Outcome("y", "binary", (0, 1), positive=1),)
    written = json.loads(json.dumps(schema.to_json()))
    assert Schema.from_json(written) == schema
    assert written["targets"][0].items() >= stored["targets"][0].items()
    assert all(written["types"][name].items() >= column.items() for name, column in stored["types"].items())


def test_a_new_config_key_does_not_rename_stored_studies_and_jobs():
    """The value is the first release's. If this fails, add the key to migrations/config_keys.py."""
    assert digest(Config()) == "27e4281e4209b463"
    assert digest(Config(dataset=Dataset(timezone="UTC"))) != digest(Config())
