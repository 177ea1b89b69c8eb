from pathlib import Path

import pandas as pd
import pytest
from support import table

from basefit import BasefitError
from basefit.config.schema import Dataset
from basefit.data.query import queried


def frame():
    days = pd.date_range("2020-11-01", periods=100).astype("str")
    return table(rows=100).assign(day=days, **{"net price ($)": range(100), "a__b": 1, "größe": 2})


@pytest.mark.parametrize(
    "query",
    [
        "`net price ($)` > 30 & ~(a > 0) | kind == 'red'",
        "kind.str.contains('r|x', case=False) and not a.isna()",
        "a.between(-1, 1) & kind.isin(['red', 'a`b@c__d'])",
        "day.dt.year == 2021 or day < '2020-11-09'",
        "abs(a - b) ** 2 / 3 > 0.1 and -1 < c <= 2 ** 2",
        "a > a.mean() + 0.1 * a.std() and b < b.quantile(q=0.9)",
        "kind.str[0] == 'r' and kind not in ('green',)",
        "a > a.groupby(kind).transform('median')",
        "index % 2 == 0 and a__b == 1 and größe == 2",
        "day > '2020-12-01' and y.astype('str') == '1'",
    ],
)
def test_an_ordinary_query_keeps_the_rows_that_pandas_keeps(query):
    expected = frame().astype({"day": "datetime64[s]"}).query(query, engine="python").index
    assert 0 < len(expected) < 100
    assert queried(frame(), Dataset(query=query)).index.equals(expected)


@pytest.mark.parametrize(
    "query",
    [
        "a.to_csv('written')",
        "`net price ($)`.to_pickle('written')",
        "a.values.tofile('written')",
        "a.apply('to_csv', args=['written'])",
        "a.agg('to_csv', 0, 'written')",
        "a.transform(func='to_csv', path_or_buf='written')",
        "kind.map(a.to_csv).isna()",
        "a.ｔo_csv('written')",
        "a.__class__ == a__b",
        "a.fillna(0, inplace=True) > 0",
        "a > 0\nb.to_csv('written')",
        "b = a > 0",
        "@frame.a > 0",
        "a > 9 ** 9 ** 9",
        "a.sort_values() > 0",
    ],
)
def test_a_query_that_does_more_than_choose_rows_is_refused(query):
    with pytest.raises(BasefitError, match=r"dataset\.query"):
        queried(frame(), Dataset(query=query))
    assert not list(Path().iterdir())
