import errno
import resource
import shutil
from pathlib import Path

import pytest
from support import FAST, ROOT, process, quick, saved, table

import basefit


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_full_disk_gives_a_message_and_harms_no_other_run():
    before = contents(quick(table()).path)
    source = (f"dataset.path={saved(table(rows=9000))}", "target.column=y")
    ran = process(
        "run", *FAST, *source, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40_000,) * 2)
    )
    assert ran.status == 2 and "Free some space" in ran.err and "Traceback" not in ran.err
    assert before.items() <= contents(Path.cwd()).items()
    assert not list(Path("outputs").rglob(".*"))
    assert len(basefit.compare()) == 1


def test_a_read_only_outputs_is_refused(cli, monkeypatch):
    # Permissions do not stop root, so the refusal comes from here.
    def refuse(path, *_, **__):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    quick(table())
    monkeypatch.setattr(Path, "mkdir", refuse)
    for words in (["run", *FAST, "dataset=iris"], ["test", "latest"]):
        ran = cli(*words)
        assert (ran.status, ran.out) == (2, "") and "Read-only" in ran.err
    assert cli("show").status == cli("compare").status == 0


@pytest.mark.parametrize("command", ["show", "test", "report", "predict"])
@pytest.mark.parametrize("damage", ["cut", "gone"])
@pytest.mark.parametrize(
    "name", ["result.json", "oof.parquet", "splits.parquet", "models.pkl", "models.json"]
)
def test_a_damaged_file_gives_a_result_or_a_message(cli, name, damage, command):
    shutil.copytree(ROOT / "tests" / "cases" / "format-1", "outputs")
    (file,) = Path("outputs").glob(f"*-sealed-*/{name}" if name != "models.pkl" else "*-sealed-*/models.json")
    file = file.with_name(name)
    file.write_bytes(file.read_bytes()[:99] if file.exists() else b"junk")
    if damage == "gone":
        file.unlink()
    rest = [saved(table()), "-o", "out.csv"] if command == "predict" else []
    ran = cli(command, file.parent, *rest)
    assert ran.status == 0 or (ran.status == 2 and name in ran.err)
    assert cli("compare").status == 0


@pytest.mark.slow
def test_predictions_that_lack_folds_are_called_damaged(cli):
    whole, short = quick(table()), quick(table(), "model=knn")
    short.oof.query("fold < 2").to_parquet(short.path / "oof.parquet")
    (listed,) = cli("compare", whole.path, short.path, "--metric", "f1", "--json").json["unfinished"]
    assert "lacks some folds" in listed["error"]
    assert cli("compare", short.path, "--metric", "f1").status == cli("report", short.path).status == 2
