import numpy as np
import pandas as pd
import pytest
from support import config_of, prepared, quick, saved, table

from basefit import BasefitError
from basefit.runs.session import identity


def orders(rows=120):
    at = np.arange(rows)
    return table(rows=rows).assign(shop=[f"{n:03}" for n in at % 10], line=at // 10)


def test_one_id_is_stored_as_a_name_however_it_is_written():
    assert [
        identity(config_of(f"dataset.id={text}").dataset)["id"] for text in ("a", "[a]", "[]", "[a,b]")
    ] == ["a", "a", None, ["a", "b"]]


def test_a_hash_of_several_ids_moves_no_row_as_the_table_grows():
    def sealed(rows, ids):
        words = "target.column=y", f"dataset.id={ids}", "splitter.test.method=hash"
        return set(prepared(orders(rows), *words).split.test)

    small = sealed(120, "[shop,line]")
    assert small == {row for row in sealed(200, "[line,shop]") if row < 120}
    assert small != sealed(120, "line") and len({row % 10 for row in small}) > 4


@pytest.mark.slow
def test_ids_and_kept_columns_reach_the_predictions_as_they_were_written(cli):
    run = quick(orders(), "dataset.id=[Shop,line]", "dataset.derive.twice=a * 2")
    assert not {"shop", "line"} & set(run.result["features"]["used"])
    new = orders(20).assign(note="007", price="-1.50", proba_1="mine")
    run.export("model")
    for model in (run.path, "model"):
        words = "--proba", "--keep", "note", "price", "y", "--keep", "a", "shop", "proba_1"
        assert cli("predict", model, saved(new), "-o", "out.csv", *words).status == 0
        out, given = (pd.read_csv(name, dtype=str) for name in ("out.csv", "table.csv"))
        assert list(out)[:8] == ["shop", "line", "note", "price", "actual_y", "a", "proba_1", "y"]
        copied = ["shop", "line", "note", "price", "a", "proba_1"]
        assert out[copied].equals(given[copied]) and out["actual_y"].equals(given["y"])
        assert np.allclose(out["proba_y_1"].astype(float), run.predictions(new, proba=True)["proba_1"])
    kept = run.predictions(new.set_axis([5] * 20), keep=["twice", "b"])
    assert np.allclose(kept["twice"].astype(float), new["a"] * 2) and np.allclose(
        kept["b"].astype(float), new["b"]
    )
    with pytest.raises(BasefitError, match="Did you mean 'note'"):
        run.predictions(new, keep="noet")
