"""What an export keeps of the user's data."""

import os
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import quick, saved, table

import basefit
from basefit.data.identifiers import is_identifier
from basefit.data.identifying import addresses_and_serials
from basefit.handover.export.disclosure import disclosed_passwords

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROWS, MARK = 240, "qzxjkv"
HOLDOUT = "splitter=holdout"
PREPARE = """
def add(rows):
    tier = rows.filter(like="ier").iloc[:, 0]  # a column that it does not name
    return rows.assign(square=rows.a ** 2, top=tier.str.endswith("Gold").astype(float))
"""
# Each puts marked values within an export's reach.
STEPS = {
    "id": ("dataset.id=ticket",),
    "group": ("dataset.group=member",),
    "segment": ("dataset.segment=branch",),
    "derive": ("dataset.derive.edu=email.str.endswith('.edu')", "dataset.derive.area=postcode.str[:2]"),
    "prepare": ("dataset.prepare=marked.add",),
    "join": ("dataset.join.kinds={path:kinds.csv,by:[kind]}",),
    "unused join": ("dataset.join.members={path:members.csv,by:[member]}",),
    "query": (f"dataset.query=email != 'Ann{MARK}3@school.edu'",),
    "secret": (f"tracking.uri=postgresql://me:{MARK}@localhost/runs",),
}
EVENTS = "dataset.join.m={path:events.csv,by:[kind],functions:{cost:[sum],by:[last]}}"
MODELS = ("model=linear", "model=tree", "model=lightgbm")


@pytest.fixture(autouse=True)
def modules_are_forgotten():
    yield
    sys.modules.pop("marked", None)


def people(seed=0):
    """Each of 60 members has four rows. The target depends on what the steps make of the marked columns."""
    frame, member = table("regression", ROWS, seed), np.arange(ROWS) % 60
    frame = frame.assign(
        ticket=[f"T{MARK}{n}" for n in range(ROWS)],
        member=[f"M{MARK}{n}" for n in member],
        email=[f"Ann{MARK}{n}@school.{'edu' if n % 2 else 'org'}" for n in member],
        postcode=[f"0{7731900 + n % 3 * 10**6}" for n in member],
        tier=[f"{MARK} {'Gold' if n % 5 else 'Tin'}" for n in member],
        branch=[f"B{MARK}{n % 4}" for n in member],
        # Its rare labels are pooled, so the model needs none of them.
        town=[f"Town{n % 12}" if n % 10 else f"Hamlet{MARK}{n}" for n in range(ROWS)],
        remark=[f"please call {MARK}{n} about the order of last week" for n in range(ROWS)],
    )
    return frame.assign(y=frame.y + 2 * (member % 2) + 3 * (member % 5 > 0) + member % 3)


def everything_in(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return b"".join(
        path.read_bytes() + (pd.read_parquet(path).to_csv().encode() if path.suffix == ".parquet" else b"")
        for path in files
    ).lower()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_no_marker_reaches_an_export_which_still_predicts_as_its_run(cli, seed):
    random, frame = np.random.default_rng(seed), people(seed)
    chosen = [name for name in STEPS if not seed or random.random() < 0.6]
    Path("marked.py").write_text(PREPARE)
    kinds = {"kind": ["red", "green", "blue"], "size": [1, 5, 2], "owner": [f"O{MARK}{n}" for n in range(3)]}
    saved(pd.DataFrame(kinds), "kinds.csv")
    saved(frame[["member"]][:60].assign(income=np.arange(60) % 7), "members.csv")
    if "prepare" in chosen:  # it is handed every joined column, and so may need any
        chosen = [name for name in chosen if name != "unused join"]
        saved(pd.DataFrame(kinds).drop(columns="owner"), "kinds.csv")
    dropped = ["ticket", "member", "email", "postcode", "tier", "branch"]
    dropped += ["owner"] * ("join" in chosen and "prepare" not in chosen) + ["income"] * (
        "unused join" in chosen
    )
    os.mkdir(MARK)
    run = quick(
        None,
        f"dataset.path={Path(saved(frame, f'{MARK}/table.csv')).absolute()}",
        f"dataset.drop=[{','.join(dropped)}]",
        *(HOLDOUT, MODELS[seed % 3], *(word for name in chosen for word in STEPS[name])),
    )
    run = run.finalize() if seed % 2 else run
    run.export("model")
    held = everything_in("model")
    assert MARK.encode() not in held and b"7731900" not in held
    rows = people(seed + 1)[:60]
    respelled = {name: rows[name].str.upper() for name in ("email", "tier")}
    rows = pd.concat([rows, rows.assign(**respelled, postcode=rows.postcode.str[1:])])
    for source, name in ((run.path, "run.csv"), ("model", "export.csv")):
        assert cli("predict", source, saved(rows), "-o", name, "--reasons=2", "--interval=0.8").status == 0
    assert Path("export.csv").read_text() == Path("run.csv").read_text()


@pytest.mark.slow
def test_an_aggregate_keeps_its_query_and_none_of_the_codes_that_it_counts(cli):
    frame = people()[["member", "postcode", "tier", "a", "y"]].assign(batch=np.arange(ROWS) // 3)
    functions = "dataset.aggregate.functions={postcode:nunique,a:mean,y:sum}"
    query = "dataset.query=not postcode.str.startswith('09')"
    run = quick(frame, HOLDOUT, "dataset.aggregate.by=[batch]", functions, query)
    run.export("model")
    assert b"731900" not in everything_in("model") and MARK.encode() not in everything_in("model")
    rows = saved(frame.assign(postcode=frame.postcode.str[1:]))
    assert cli("predict", "model", rows, "-o", "out.csv").status == 0
    assert np.allclose(pd.read_csv("out.csv").y, run.predict(frame))


def test_what_is_kept_is_listed_in_the_terminal_the_json_and_the_card(cli):
    columns = ["a", "kind", "remark", "tier", "y"]
    run = quick(people()[columns], HOLDOUT, "dataset.drop=[tier]", "dataset.derive.n=tier.str.len()")
    said = cli("export", run.path, "-o", "model", "--json").json
    kept = {(item["kind"], item["name"]) for item in said["kept"]}
    assert kept == {("labels", "kind"), ("hashed words", "remark"), ("digests", "tier")}
    assert not said["holds_rows"] and not said["warnings"]
    for text in (cli("export", run.path, "-o", "model").text, Path("model/model_card.md").read_text()):
        assert (
            "the labels of kind." in text
            and "share in remark." in text
            and "digests of the labels of tier" in text
        )


@pytest.mark.parametrize(
    ("columns", "overrides", "named"),
    [
        (["email"], (), "'email'"),
        (["member"], ("model=lightgbm",), "'member'"),
        (
            ["member"],
            ("dataset.group=member", "dataset.join.m={path:members.csv,by:[member]}"),
            "members.csv",
        ),
        (["kind"], (EVENTS, "dataset.drop=[m_by_last]"), "events.csv"),
        (
            ["ticket"],
            ("dataset.id=ticket", f"dataset.derive.x=a * (ticket != 'T{MARK}7')"),
            "dataset.derive.x",
        ),
    ],
)
def test_ids_that_the_model_needs_are_exported_only_with_consent(cli, columns, overrides, named):
    frame = people()
    saved(frame[["member"]][:60].assign(income=np.arange(60) % 7), "members.csv")
    saved(frame[["kind"]].assign(cost=frame.b, by=frame.email), "events.csv")
    run = quick(frame[["a", "y", *columns]], HOLDOUT, *overrides)
    refused = cli("export", run.path, "-o", "model")
    assert refused.status == 2 and named in refused.err and not Path("model").exists()
    assert MARK not in refused.err
    said = cli(*shlex.split(refused.err.rpartition("run: basefit ")[2]), "--json").json
    assert said["holds_rows"] and named in said["warnings"][0]
    assert named != "events.csv" or b"@school" not in everything_in("model")
    assert cli("predict", "model", saved(frame), "-o", "out.csv").status == 0
    assert np.allclose(pd.read_csv("out.csv").y, run.predict(frame))


@pytest.mark.parametrize(
    ("column", "encoder"),
    [(["member"], OneHotEncoder(handle_unknown="ignore")), ("note", CountVectorizer())],
)
def test_ids_in_a_pipeline_of_the_users_are_found(column, encoder):
    frame = people()
    frame = frame[["member", "y"]].assign(
        note="Please write back soon to " + frame.email + " " + frame.a.astype(str)
    )
    model = make_pipeline(make_column_transformer((encoder, column)), Ridge())
    words = ("evaluation=quick", HOLDOUT, "workers=1", "model.preprocessing=raw")
    run = basefit.run(*words, data=frame, target="y", model=model)
    with pytest.raises(basefit.BasefitError, match="look like ids") as refusal:
        run.export("model")
    assert ("'note'" in str(refusal.value)) == (column == "note")


def test_a_password_in_the_users_code_needs_consent():
    Path("marked.py").write_text(
        'URL = "postgresql://me:hunter2@db/x"\nadd = lambda rows: rows.assign(d=rows.a)'
    )
    with pytest.raises(basefit.BasefitError, match=r"password .* marked\.py") as refusal:
        quick(table(rows=80), HOLDOUT, "dataset.prepare=marked.add").export("model")
    assert "hunter2" not in str(refusal.value)


def test_ordinary_labels_are_no_ids():
    def column(pattern, labels, name="x"):
        return pd.Series([pattern.format(10_000 + n % labels) for n in range(2000)], name=name, dtype="str")

    for ordinary in (
        column("{}", 70),
        column("town {}", 100),
        column("sku-{}", 12),
        column("{}", 12, "shop_id"),
    ):
        assert not is_identifier(ordinary) and not addresses_and_serials(ordinary)
    assert not addresses_and_serials(pd.Series(pd.date_range("2020", periods=99).astype("str")))
    assert is_identifier(column("{}", 500)) and is_identifier(column("{}", 50, "user_id"))
    assert is_identifier(column("name {}", 20), groups=column("{}", 20))
    assert addresses_and_serials(column("cust-{}", 50)) and addresses_and_serials(column("555-12{}", 50))


def test_a_long_tail_of_labels_is_exported_as_digests_and_predicts_alike(cli):
    maker = np.where(np.arange(800) < 400, np.arange(800) % 60, np.arange(800))
    frame = table("regression", 800).assign(maker=[f"0{n}" if n % 2 else f"House {MARK}{n}" for n in maker])
    frame["y"] += 3 * (maker % 3)
    run = quick(frame, HOLDOUT, "model=lightgbm", "dataset.categorical=[maker]")
    assert everything_in(run.export("model")).count(MARK.encode()) <= 1  # the commonest, for reasons
    new = saved(frame.assign(maker=frame.maker.str.upper().str.lstrip("0")), "new.csv")
    for model, output in ((run.path, "run.csv"), ("model", "export.csv")):
        assert not cli("predict", model, new, "-o", output, "--reasons", "2").status
    assert Path("run.csv").read_text() == Path("export.csv").read_text()


@pytest.mark.parametrize(("name", "spelling"), [("customer", "C{}"), ("contact", "+47 912 34 5{:02}")])
def test_people_with_many_rows_each_need_consent(name, spelling):
    frame = table("regression", ROWS).assign(**{name: [spelling.format(n % 20) for n in range(ROWS)]})
    with pytest.raises(basefit.BasefitError, match=f"values of '{name}'"):
        quick(frame, HOLDOUT).export("model")


def test_a_member_that_the_query_took_out_is_not_named():
    frame = table("regression", ROWS).assign(member=[f"{MARK}{n % 30}" for n in range(ROWS)])
    roles = (HOLDOUT, "dataset.group=member", f"dataset.query=member != '{MARK}3'")
    assert MARK.encode() not in everything_in(quick(frame, *roles).export("model"))
    with pytest.raises(basefit.BasefitError, match=r"dataset\.query names"):
        quick(frame, *roles, "dataset.aggregate={by:[member],functions:{a:sum,y:sum}}").export("sums")


@pytest.mark.parametrize(
    ("line", "is_secret"),
    [
        ('DB_PASSWORD = "tr0ub4dor"', True),
        ('login = {"user": "me", "password": "tr0ub4dor"}', True),
        ('dsn = "host=db user=me password=tr0ub4dor"', True),
        ('url, cache = "postgresql://me:tr0ub4dor@db/x", {}', True),
        ('password = os.environ["DB_PASSWORD"]', False),
        ('connect(password=password, dsn=f"user=me password={password}")', False),
        ('CountVectorizer(token_pattern="[a-z]+"); pad_token = "none"', False),
    ],
)
def test_a_password_is_told_from_code_that_fetches_one(line, is_secret):
    assert bool(list(disclosed_passwords("own.py", [line]))) == is_secret


def test_addresses_in_the_names_of_made_columns_need_consent():
    Path("marked.py").write_text("from pandas import get_dummies\ndef add(rows): return get_dummies(rows)\n")
    frame = table("regression", 60).assign(agent=["ann@shop.example", "bo@shop.example"] * 30)
    with pytest.raises(basefit.BasefitError, match=r"dataset\.prepare names"):
        quick(frame, HOLDOUT, "dataset.prepare=marked.add").export("model")
