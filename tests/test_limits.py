"""A table past a limit, or past the memory at hand, is refused before the work."""

import resource
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import FAST, process, quick, saved, table

from basefit import BasefitError


def with_free_memory(monkeypatch, free):
    monkeypatch.setattr("basefit.memory._allowances", lambda: iter([free]))


@pytest.mark.parametrize("name", ["big.csv", "big.parquet", "big.feather"])
def test_a_file_that_would_not_fit_is_refused_before_it_is_read(monkeypatch, name):
    frame = pd.DataFrame({"a": np.arange(1_500_000) % 9000 + 1000, "y": 10})
    getattr(frame, f"to_{name.partition('.')[2]}")(name)
    if name == "big.csv":  # reading on would end in another refusal
        Path(name).write_text(Path(name).read_text() + "1,2,3,4,5\n" * 20)
    with_free_memory(monkeypatch, 10**8)
    with pytest.raises(
        BasefitError, match=r"1,[56]\d\d,\d\d\d rows .* 0\.1 GB is free\. Read a sample .* dataset.max_rows"
    ):
        quick(None, f"dataset.path={name}")


def test_too_many_rows_are_refused_whatever_the_memory(monkeypatch):
    monkeypatch.setattr("basefit.data.limits.MAX_ROWS", 299)
    with pytest.raises(BasefitError, match="300 rows and 5 columns is past the limit of 299 rows"):
        quick(table())


def test_predictions_of_many_classes_that_would_not_fit_are_refused(monkeypatch):
    with_free_memory(monkeypatch, 10**8)
    with pytest.raises(BasefitError, match=r"predictions in each of 5 folds .* splitter=holdout"):
        quick(table(rows=10_000).assign(y=[f"class {row % 500}" for row in range(10_000)]))


def test_memory_that_runs_out_in_a_fit_is_named_with_a_way_out(cli, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("basefit.pipeline.run.fit_model", exhausted)
    ran = cli("run", f"dataset.path={saved(table())}", "target.column=y", *FAST)
    assert ran.status == 1 and "The memory ran out. Read a sample" in " ".join((ran.out + ran.err).split())


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux enforces the limit")
def test_a_limit_on_the_process_counts():
    pd.DataFrame({"a": np.zeros(40_000_000, "int8"), "y": np.int8(1)}).to_parquet("big.parquet")
    ran = process(
        *("run", "dataset.path=big.parquet", "target.column=y"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9,) * 2),
    )
    assert ran.status == 2 and "40,000,000 rows and 2 columns would take" in ran.err
