"""Nothing that a run prints or stores quotes a value that only a sealed row holds."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import FAST, config_of, saved, table

from basefit.data.loading import load_table

ROWS, SEALED = 200, 30
TRACES = ("zqx", "98765", "98,765", "9.877e", "2047")
JOIN = "dataset.join.shops={path:shops.csv,by:[shop]}"


def planted(task):
    """A table whose last rows, which a split by time seals, hold odd values of every kind."""
    random = np.random.default_rng(0)
    frame = table(task, ROWS).assign(
        day=pd.date_range("2021-01-01", periods=ROWS).strftime(
            "%d.%m.%y" if task == "regression" else "%Y-%m-%d"
        ),
        shop=np.resize(["s1", "s2", "s3"], ROWS),
        price=[f"{n:.2f} kg" for n in random.uniform(1, 9, ROWS)],
        visits=random.integers(100, 900, ROWS),
        born=pd.date_range("1980-01-13", periods=ROWS, freq="31D").strftime("%Y-%m-%d"),
        row=[f"r{n}" for n in range(ROWS)],
    )
    frame = frame.astype(str)
    odd = [
        {"a": "ask zqx", "kind": "zqx", "shop": "zqx shop", "price": "98765 g", "born": "zqx", "row": "zqx"},
        {"b": "98765", "kind": "ZQX", "price": "zqx", "visits": "98,765"},
        {
            "y": "98765" if task == "regression" else "zqx",
            "day": "01.01.47" if task == "regression" else "2047-01-01",
        },
    ]
    for row, cells in enumerate(odd, start=ROWS - len(odd)):
        frame.loc[row, list(cells)] = list(cells.values())
    return frame


def stored_text(folder):
    for file in filter(Path.is_file, folder.rglob("*")):
        if file.suffix == ".parquet":
            yield file.name, pd.read_parquet(file).select_dtypes(exclude="float").to_csv()
        else:
            yield file.name, file.read_bytes().decode("latin-1")


@pytest.mark.slow
@pytest.mark.parametrize("given", [False, True], ids=["latest rows", "test_path"])
@pytest.mark.parametrize(
    ("task", "overrides"),
    [
        ("multiclass", ["dataset.id=row", "dataset.segment=kind", "splitter.stratify=[kind]"]),
        ("regression", [JOIN, "dataset.derive.z=a * price", "dataset.query=not (a > 50) and price != 0"]),
    ],
)
def test_no_sealed_value_is_printed_or_stored(cli, given, task, overrides):
    frame = planted(task)
    saved(pd.DataFrame({"shop": ["s1", "s2", "s3"], "floor": [10, 20, 35]}), "shops.csv")
    if given:
        sources = [
            f"dataset.path={saved(frame[:-SEALED])}",
            f"dataset.test_path={saved(frame[-SEALED:], 'held.csv')}",
        ]
    else:
        sources = [f"dataset.path={saved(frame)}"]
        overrides = [text for text in overrides if "stratify" not in text]
    time = ["dataset.time=day"] * (not given or task == "regression")
    said = [
        cli("run", *FAST[:2], "workers=1", "splitter=holdout", "target.column=y", *time, *sources, *overrides)
    ]
    assert said[0].status == 0, said[0].err
    (folder,) = (file.parent for file in Path("outputs").rglob("result.json"))
    said.append(cli("show", folder, "--full"))
    texts = [*stored_text(folder), *(("terminal", done.out + done.err) for done in said)]
    found = {
        f"{name}: {match[0]}"
        for name, text in texts
        for trace in TRACES
        # Not as some digits within a longer number or a hash.
        for match in re.finditer(
            rf"(?i).{{0,80}}(?<![0-9a-f.-]){re.escape(trace)}(?![0-9a-f]{{2}}).{{0,20}}", text
        )
    }
    assert not found, "\n".join(found)


def test_notes_on_a_given_test_set_give_their_facts_without_its_cells():
    frame = table("regression", ROWS).assign(shop=np.resize(["s1", "s2"], ROWS))
    saved(pd.DataFrame({"shop": ["s1", "s2"], "floor": [10, 20]}), "shops.csv")
    held = frame[-SEALED:].astype(str)
    held.loc[ROWS - 1, ["a", "shop"]] = ["n/a", "zqx"]
    Path("held.csv").write_text(f"Export zqx\n{held.to_csv(index=False)}Source: zqx\n")
    sources = (f"dataset.path={saved(frame[:-SEALED])}", "dataset.test_path=held.csv")
    assert load_table(config_of(*sources, "target.column=y", JOIN)).notes == (
        "dataset.test_path: Skipped above the header.",
        "dataset.test_path: Skipped from line 33.",
        "dataset.test_path: Among numbers, some cells are not read as they are written.",
        "dataset.test_path: dataset.join.shops: shops.csv has no match for 1 of 30 rows.",
    )
