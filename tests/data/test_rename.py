import pandas as pd
import pytest
from support import config_of, quick, saved, table

from basefit.data.loading import load_table
from basefit.errors import BasefitError

FRAME = table(rows=120)
OLD = FRAME.rename(columns={"a": "Amount (net)", "y": "label"})
RENAME = ("dataset.rename={label:y}", "dataset.rename.Amount (net)=a")


def loaded(frame, *overrides):
    return load_table(config_of("target.column=y", *overrides), frame)


def test_every_other_key_reads_the_new_names():
    with open("t.csv", "w") as file:
        file.write("An export\n" + OLD.to_csv(index=False))
    steps = ("dataset.derive.d=a * 2", "dataset.query=a > 0")
    assert loaded(None, "dataset.path=t.csv", *RENAME, *steps).hash == loaded(FRAME, *steps).hash


def test_two_names_can_be_swapped():
    assert loaded(FRAME, "dataset.rename={a:b,b:a}").frame.a.tolist() == FRAME.b.tolist()


def test_an_unknown_or_a_taken_name_is_refused():
    with pytest.raises(BasefitError, match=r"'knid', which is no column\. Did you mean 'kind'"):
        loaded(FRAME, "dataset.rename={knid:colour}")
    with pytest.raises(BasefitError, match="'a' cannot be renamed to 'b'"):
        loaded(FRAME, "dataset.rename={a:b}")


@pytest.mark.slow
def test_new_rows_may_have_the_old_names_the_new_ones_or_others(cli):
    run = quick(OLD, *RENAME)
    expected = quick(FRAME).predict(FRAME).tolist()
    assert run.predict(OLD).tolist() == run.predict(FRAME).tolist() == expected
    later = saved(FRAME.rename(columns={"a": "net", "b": "B2"}))
    assert cli("predict", run.path, later, "-o", "out.csv").status == 2
    for name in ("a", "Amount (net)"):
        renames = ("--rename", f"net={name}", "--rename", "B2=b")
        assert cli("predict", run.path, later, "-o", "out.csv", *renames).status == 0
        assert pd.read_csv("out.csv").y.tolist() == expected
    assert "OLD=NEW" in cli("predict", run.path, later, "-o", "out.csv", "--rename", "net").err
