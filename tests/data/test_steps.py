import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import checks, notes, prepared, quick, saved, table

import basefit
from basefit import BasefitError
from basefit.config.compose import Request, plan
from basefit.data.steps.derive import checked_derivation, derived
from basefit.data.steps.operands import differing, stored_form
from basefit.data.steps.prepare import prepared_columns
from basefit.data.steps.prepare_probes import try_on_parts
from basefit.runs.session import Session

FUNCTIONS = """
import pandas as pd
def ratio(rows):
    assert "y" not in rows
    return rows.assign(product=rows.a * rows.b, c=rows.c.abs()).drop(columns="kind")
def centred(rows): return rows.assign(centred=rows.a - rows.a.mean())
def capped(rows): return rows.assign(a=rows.a.clip(upper=rows.a.nlargest(2).min()))
CALLS = []
def counting(rows): CALLS.append(1); return rows.assign(a=rows.a + len(CALLS))
def ordered(rows): return rows.assign(double=2 * rows.a).sort_values("b")
def renumbered(rows): return rows.sort_values("b", ignore_index=True)
def dummies(rows): return pd.get_dummies(rows)
def but_first(rows): return pd.get_dummies(rows, drop_first=True)
def fewer(rows): return rows[rows.a > 0]
def peeking(rows): return rows.assign(answer=rows["y"])
def nothing(rows): rows["a"] = 1
def only_new(rows): return rows.sort_values("a", ignore_index=True).assign(p=lambda d: d.a * d.b)[["p"]]
def backwards(rows): return pd.DataFrame({"p": 2 * rows.a.to_numpy()[::-1]})
def by_kind(rows): return pd.concat([2 * own[["a"]] for _, own in rows.groupby("kind")], ignore_index=True)
def merged(rows): return rows.merge(pd.read_csv("kinds.csv"), how="left")[["size"]]
def merged_shifted(rows): return merged(rows).assign(a=rows.a.to_numpy(), p=lambda d: d.a.shift())
def mean_filled(rows): return rows.assign(a=rows.a.fillna(rows.a.mean()))
def median_filled(rows): return rows.assign(b=rows.b.fillna(rows.b.median()))
def carried(rows): return rows.assign(kind=rows.kind.ffill())
def zero_filled(rows): return rows.assign(a=rows.a.fillna(0), red=rows.kind.map({"red": True, "blue": False}))
def seen(rows): return rows.assign(seen=rows.kind + "!")
"""
JOIN = "dataset.join.kinds={path:kinds.csv,by:[kind]}"
STEPS = {
    "derive": ("dataset.derive.product=a * b", "dataset.derive.c=log(abs(c) + product ** 2)"),
    "prepare": ("dataset.prepare=own.ratio",),
    "join": (JOIN, "dataset.derive.scaled=a * size"),
    "without": ("dataset.without=[a]",),
}


@pytest.fixture(autouse=True)
def own_files(own_folder):
    Path("own.py").write_text(FUNCTIONS)
    Path("kinds.csv").write_text("kind,size\nred,1\ngreen,2\nblue,5\n")
    sys.modules.pop("own", None)


def columns_of(frame, *overrides):
    return prepared(frame, "target.column=y", *overrides).table.frame


def messy(rows=60):
    random = np.random.default_rng(0)
    start = pd.Timestamp("2024-01-13") + pd.to_timedelta(random.integers(0, 300, rows), "D")
    clean = table("regression", rows).assign(
        fee=random.integers(100, 9999, rows) / 100,
        start=start,
        end=start + pd.to_timedelta(random.integers(0, 30, rows), "D"),
        member=random.random(rows) < 0.5,
        code=random.choice(["01234", "56789", "00777"], rows),
    )
    written = clean.assign(
        fee=[f"{fee:.2f} €".replace(".", ",") for fee in clean.fee],
        start=clean.start.dt.strftime("%d/%m/%Y"),
        kind=clean.kind.where(random.random(rows) < 0.7, clean.kind.str.upper()),
    )
    return clean, written


EXPRESSIONS = {
    "fee / b ** 2": lambda f: f.fee / f.b**2,
    "(end - start).dt.days": lambda f: (f.end - f.start).dt.days,
    "(start - '2024-01-01').dt.days": lambda f: f.start.dt.dayofyear - 1,
    "kind == 'red' and a > 0": lambda f: (f.kind == "red") & (f.a > 0),
    "(a > 0) + (b > 0) + member": lambda f: 1 * (f.a > 0) + (f.b > 0) + f.member,
    "where(kind in ['red', 'blue'], maximum(a, b), -1)": lambda f: (
        f[["a", "b"]].max(axis=1).where(f.kind != "green", -1)
    ),
    "code.str[:2].astype(int) + (-1 < a <= 1)": lambda f: f.code.str[:2].astype(int) + f.a.between(-1, 1),
    "(a / b).clip(-1, 1).round(1) * (not member)": lambda f: (f.a / f.b).clip(-1, 1).round(1) * ~f.member,
}


@pytest.mark.slow
def test_expressions_on_a_messy_file_match_pandas_on_the_clean_one():
    clean, written = messy()
    overrides = [f"dataset.derive.new{at}={text}" for at, text in enumerate(EXPRESSIONS)]
    found = columns_of(None, f"dataset.path={saved(written)}", *overrides)
    for at, (text, by_hand) in enumerate(EXPRESSIONS.items()):
        np.testing.assert_allclose(found[f"new{at}"], by_hand(clean).astype(float), err_msg=text)


@pytest.mark.parametrize(
    "text",
    [
        *("a - a.mean()", "a.shift(1)", "a.rank()", "a.groupby(kind).transform('mean')", "a - a[0]"),
        *("a.isin(b)", "a in b", "kind.str.cat()", "kind.astype('category').cat.codes", "a.ffill()"),
        *("a.map(b)", "a.values[::-1]", "y * 2", "`y`.isna()"),
    ],
)
def test_an_expression_that_reads_the_target_or_other_rows_is_refused(text):
    with pytest.raises(BasefitError, match=r"model\.transformer"):
        columns_of(table(rows=40), f"dataset.derive.new={text}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.to_csv('made.csv')", "cannot use .to_csv"),
        ("open('made.csv', 'w')", r"cannot use open\(\)"),
        ("a.__class__", "cannot use .__class__"),
        ("a + index", "'index' is no column"),
        ("kind * 2", "'kind' holds text"),
        ("a == 'one'", "without quotes"),
        ("1 + 1", "reads no column"),
    ],
)
def test_an_expression_can_do_nothing_but_compute_a_column(text, cause):
    with pytest.raises(BasefitError, match=cause):
        columns_of(table(rows=40), f"dataset.derive.new={text}")
    assert not Path("made.csv").exists()


@pytest.mark.slow
@settings(max_examples=8)
@given(st.sampled_from(list(STEPS)), st.integers(0, 99), st.sampled_from(["binary", "regression"]))
def test_no_step_changes_the_test_rows_or_the_folds(step, seed, task):
    frame = table(task, 60, seed)
    frame = pd.concat([frame, frame[:15], frame[15:30].assign(c=-frame.c[15:30])], ignore_index=True)
    plain, changed = (prepared(frame, "target.column=y", *more) for more in ((), STEPS[step]))
    assert np.array_equal(plain.split.test, changed.split.test)
    assert [f.val.tolist() for f in plain.split.folds] == [f.val.tolist() for f in changed.split.folds]
    assert (changed.table.base_hash or changed.table.hash) == plain.table.hash


@pytest.mark.slow
@pytest.mark.parametrize("step", STEPS)
def test_poisoned_test_rows_change_no_val_score(step):
    frame = table(rows=120)
    run = quick(frame, *STEPS[step])
    sealed = (run.splits.fold_0 == "test").to_numpy()
    poisoned = frame.assign(
        a=frame.a.mask(sealed, frame.a * 1e9),
        b=frame.b.astype(str).mask(sealed, "junk"),
        kind=frame.kind.mask(sealed, "new"),
    )
    assert quick(poisoned, *STEPS[step]).result["folds"] == run.result["folds"]


@pytest.mark.slow
def test_a_run_scores_and_predicts_as_one_on_columns_made_by_hand():
    frame, new = table("regression", 120), table("regression", 30, seed=1).drop(columns="y")

    def by_hand(rows):
        size = rows.kind.map({"red": 1, "green": 2, "blue": 5})
        return rows.assign(c=rows.c.abs(), size=size, product=rows.a * rows.b, scaled=rows.a * size).drop(
            columns="kind"
        )

    run, expected = quick(frame, *STEPS["join"], *STEPS["prepare"]), quick(by_hand(frame))
    assert run.result["scores"] == pytest.approx(expected.result["scores"])
    stale = saved(new.assign(scaled=0).rename(columns=str.upper), "new.csv")
    np.testing.assert_allclose(basefit.load(run).predict(stale), expected.predict(by_hand(new)))
    assert run.test().result["scores"]["test"] == pytest.approx(expected.test().result["scores"]["test"])
    again = basefit.run(
        *run.result["overrides"], f"dataset.path=outputs/tables/{run.result['table']['snapshot']}.parquet"
    )
    assert again.result["folds"] == run.result["folds"]


@pytest.mark.slow
def test_looks_count_together():
    frame = table(rows=80)
    assert [quick(frame, *STEPS[s]).test().result["test_looks"] for s in ("derive", "prepare", "join")] == [
        1,
        2,
        3,
    ]


@pytest.mark.slow
def test_a_single_new_row_is_read_as_the_table_was():
    clean, written = messy()
    derived = [f"dataset.derive.new{at}={text}" for at, text in enumerate(EXPRESSIONS)]
    run = quick(None, f"dataset.path={saved(written)}", *derived)
    vague = int(np.argmax((clean.start.dt.day <= 12) & (clean.code == "00777")))
    alone = written[vague : vague + 1].assign(code=777)
    assert run.predict(saved(alone, "new.csv")) == pytest.approx(run.predict("table.csv")[vague])


@pytest.mark.slow
def test_predict_names_what_is_lacking_and_what_has_changed():
    frame = table(rows=80)
    path = quick(frame, *STEPS["join"], "dataset.prepare=own.ordered").path
    before = basefit.load(path).predict(frame)
    with pytest.raises(BasefitError, match=r"lack 'kind', which dataset\.join\.kinds reads"):
        basefit.load(path).predict(frame.drop(columns="kind"))
    Path("kinds.csv").write_text("kind,size\nred,1\ngreen,2\nblue,6\n")
    with pytest.warns(UserWarning, match="kinds.csv has changed"):
        basefit.load(path).predict(frame)
    Path("kinds.csv").unlink()
    Path("own.py").write_text(FUNCTIONS + "# edited")
    with pytest.warns(UserWarning) as caught:
        assert np.array_equal(basefit.load(path).predict(frame), before)
    said = " ".join(str(warning.message) for warning in caught)
    assert "the run's copy" in said and "own.py has changed" in said


@pytest.mark.parametrize(
    ("name", "warned"),
    [("ratio", 0), ("ordered", 0), ("merged", 0), ("dummies", 0), ("but_first", 1)],
)
def test_a_function_that_may_fail_on_few_rows_is_warned_of(name, warned):
    found = prepared(table(rows=60), "target.column=y", f"dataset.prepare=own.{name}").table
    assert [finding.check for finding in found.findings] == ["prepare_across_rows"] * warned
    if name == "ordered":
        assert found.frame.double.equals(2 * found.frame.a)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["dataset.prepare=own.fewer"], "must keep them all"),
        *(
            ([f"dataset.prepare=own.{f}"], "another order")
            for f in ("renumbered", "only_new", "backwards", "by_kind")
        ),
        *(
            ([f"dataset.prepare=own.{f}"], "does not treat each row alone")
            for f in ("centred", "merged_shifted", "counting", "capped")
        ),
        (["dataset.prepare=own.peeking"], "never handed the target"),
        (["dataset.prepare=own.nothing"], "returned NoneType"),
        (["dataset.prepare=own.ratio", "dataset.time=c"], "would change 'c', the dataset.time column"),
        (["dataset.derive.y=a"], "would change 'y', the target column"),
        (["dataset.without=[d]"], "dataset.without names 'd'"),
    ],
)
def test_a_step_that_cannot_work_is_refused(overrides, cause):
    with pytest.raises(BasefitError, match=cause):
        columns_of(table(rows=60), *overrides)


def test_a_query_may_name_a_derived_column_and_a_given_test_set_gets_it():
    frame, later = table(rows=80), table(rows=40, seed=1)
    steps = ("dataset.derive.product=a * b", "dataset.query=product > 0")
    run = quick(frame, *steps, f"dataset.test_path={saved(later)}")
    assert run.result["rows"]["test"] == (later.a * later.b > 0).sum()
    assert f"80 rows into {(frame.a * frame.b > 0).sum()}" in notes(run)


@pytest.mark.slow
def test_the_audit_sees_a_derived_leak():
    frame = table(rows=150)
    frame["refund"] = frame.y * 3.0 + frame.c / 100
    run = quick(frame, "evaluation=standard", "dataset.drop=[refund]", "dataset.derive.sly=refund + 1")
    assert "target_leak" in checks(run, "error")


def test_an_ablation_leaves_out_each_feature_in_turn_beside_a_run_with_all():
    frame = table(rows=60).assign(row_id=range(60))
    words = ("target.column=y", "dataset.drop=[c]", "dataset.derive.ab=a * b", "dataset.without=glob(*)")
    jobs = plan(Request(words, multirun=True), Session(frame).columns).jobs
    assert [job.config.dataset.without for job in jobs] == [(), ("a",), ("b",), ("kind",), ("ab",)]


VERSIONS = "dataset.join.v={path:v.csv,by:[VER=ver]}"


def versions(keys, rows=90):
    """The target is exactly the joined value, which is a key's place among `keys`, squared."""
    Path("v.csv").write_text("ver,s\n" + "".join(f"{key},{at**2}\n" for at, key in enumerate(keys)))
    at = np.arange(rows) % len(keys)
    return table("regression", rows)[["a"]].assign(ver=np.array(keys)[at], y=at**2 + np.arange(rows) / 1e6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [("1.1", "1.10", "2.5"), ("1.1", "1.100", "1.010"), ("+47", "47", "1e3"), ("1.100", "1.110", "2.500")],
)
def test_a_key_that_looks_like_a_number_is_matched_as_written(keys):
    frame = versions(keys)
    path, given = f"dataset.path={saved(frame)}", f"dataset.test_path={saved(frame[1::3], 'later.csv')}"
    found, plain = (prepared(None, "target.column=y", path, given, *more).table for more in ([VERSIONS], []))
    assert found.frame.s.tolist() == found.frame.y.round().tolist()
    assert found.base.equals(plain.frame)
    run = quick(None, path, VERSIONS, "model=linear", "target.task=regression", "dataset.drop=[ver]")
    np.testing.assert_allclose(np.ravel(run.predict("later.csv")), 1, atol=0.2)


def test_the_copy_of_a_frame_keeps_the_spelling_of_its_keys():
    frame = versions(("1.1", "1.10", "2.5"))
    quick(frame)
    run = quick(frame, VERSIONS)
    copy = f"dataset.path=outputs/tables/{run.result['table']['snapshot']}.parquet"
    again = columns_of(None, copy, VERSIONS)
    assert list(again) == ["a", "ver", "y", "s"] and again.s.tolist() == frame.y.round().tolist()


def test_a_key_that_an_earlier_join_adds_is_matched_as_written():
    versions(("1.1", "1.10", "2.5"))
    Path("kinds.csv").write_text("kind,ver\nred,1.1\ngreen,1.10\nblue,2.5\n")
    found = columns_of(table(rows=40), JOIN, VERSIONS)
    assert found.s.tolist() == found.kind.map({"red": 0, "green": 1, "blue": 4}).tolist()


@pytest.mark.slow
def test_other_rows_keep_codes_that_the_table_did_not_show():
    frame = table(rows=60).assign(zip=["01234", "56789"] * 30, ver=["1.10", "beta"] * 30)
    later = saved(table(rows=20, seed=1).assign(zip="00999", ver="2.50"))
    found = columns_of(frame, f"dataset.test_path={later}", "dataset.derive.new=zip.str[:2] + ver")
    assert set(found.new[60:]) == {"002.50"}


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("email.str.split('@').str[1]", "X.com"),
        ("email.str.split('@').str[1].str.lower()", "x.com"),
        ("email.str.split('@').str.get(1).str.len()", 5),
        ("email.str.split('@').str[1].str.contains('X')", 1),
        ("email.str.split('@').str[1].fillna('none') + '/'", "X.com/"),
        ("email.str.split('@').str[1] + email", "X.coma@X.com"),
        ("email.str.split('@').str[1:].str.join('-').str.upper()", "X.COM"),
        ("email.str.findall('[a-z]').str.len() * 2", 8),
        ("email.str.extract('@(.*)', expand=False).str[0] == 'X'", 1),
        ("email.replace(['a@X.com', 'unknown'], [1, 2]) * 2", 2),
        ("where(email == 'unknown', 0, email).str.len()", 7),
        ("day.dt.year.astype(str) + '-' + day.dt.month.astype('str')", "2024-3"),
        ("day.astype(str)", "2024-03-01"),
        ("day.dt.year ** 3", 2024**3),
        ("day.dt.day_name().str[:3]", "Fri"),
    ],
)
def test_a_row_gets_the_same_value_alone_as_among_others(text, first):
    days = pd.to_datetime(["2024-03-01 00:00", "2024-04-02 10:30", None])
    rows = pd.DataFrame({"email": ["a@X.com", "unknown", None], "day": days})
    expression = checked_derivation("new", text, list(rows), ())
    whole, *alone = (
        stored_form(derived(expression, dict(part.items()), part))
        for part in (rows, rows[:1], rows[1:2], rows[2:])
    )
    assert whole[0] == first
    assert not any(differing(whole[own.index], own).any() for own in alone)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "column"), [("mean_filled", "a"), ("median_filled", "b"), ("carried", "kind")]
)
def test_filling_from_other_rows_is_found_by_a_single_blank(name, column, seed):
    rows, random = table(rows=400).drop(columns="y"), np.random.default_rng(seed)
    rows = rows.assign(b=np.sign(rows.b.abs()), kind=rows.kind.where(rows.index % 50 == 0, "red"))
    for blanked in rows:
        rows.loc[random.integers(1, 400), blanked] = None
    assert not try_on_parts("own.zero_filled", rows, prepared_columns("own.zero_filled", rows, ()))[0]
    with pytest.raises(BasefitError, match=f"alone: '{column}' changes"):
        try_on_parts(f"own.{name}", rows, prepared_columns(f"own.{name}", rows, ()))


def test_steps_get_each_label_in_its_usual_spelling():
    frame = table(rows=60).assign(kind=["Oslo", "Oslo", "Oslo", "OSLO", "Rome", "Rome"] * 10)
    later = saved(table(rows=20, seed=1).assign(kind=["ROME", "New York"] * 10))
    steps = ("dataset.prepare=own.seen", "dataset.derive.both=kind == 'oslo' and kind.str.contains('Osl')")
    found = columns_of(frame, *steps, f"dataset.test_path={later}")
    assert found.seen.value_counts().to_dict() == {"Oslo!": 40, "Rome!": 30, "New York!": 10}
    assert found.both.tolist() == (found.seen == "Oslo!").tolist()
    assert "OSLO!" in set(columns_of(frame, steps[0], "dataset.text=[kind]").seen)
