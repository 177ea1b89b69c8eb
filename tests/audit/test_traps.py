"""The traps of well-known public tables, planted in small ones: one fix mends each, and leaves nothing."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import checks, config_of, quick, saved

from basefit.audit import run as audit_run
from basefit.audit.run import audit, with_fixed_scores
from basefit.config.words import merge_overrides
from basefit.findings import Finding
from basefit.runs.prepare import prepare

ROWS = 600
composed = cache(config_of)


def setup_of(frame, *overrides):
    return prepare(composed("workers=1", "target.column=y", *overrides), frame).setup


def raised(frame, *overrides):
    return [f for f in audit(setup_of(frame, *overrides)).findings if f.level != "info"]


def fix_of(frame, *overrides):
    """The fix of all findings, once it has been seen to leave none but a shift."""
    fix = merge_overrides((), [word for finding in raised(frame, *overrides) for word in finding.fix])
    assert [f for f in raised(frame, *merge_overrides(overrides, fix)) if f.check != "shift"] == []
    return fix


def plain(seed=0, rows=ROWS):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=["x1", "x2", "x3", "x4"])
    return frame.assign(y=(frame.x1 + random.normal(size=rows) > 0).astype(int)), random


def subjects(number=40, seed=0):
    """Each subject has one class, which no column predicts; but its measurements give it away."""
    frame, random = plain(seed)
    subject = np.arange(ROWS) * number // ROWS
    frame[["x1", "x2", "x3", "x4"]] += random.normal(0, 6, (number, 4))[subject]
    return frame.assign(y=random.permutation(number)[subject] % 2), pd.Series(subject)


def sensors(seed=0, rows=1200):
    """Readings that wander, beside a state that lasts and has nothing to do with them."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 5))).add_prefix("x").ewm(alpha=0.03).mean()
    return frame.assign(y=np.cumsum(random.random(rows) < 0.02) % 2)


def in_parts(frame, freq="D"):
    at = pd.date_range("2019-11-20", periods=len(frame), freq=freq)
    return frame.assign(
        year=at.year, month=at.month, day=at.day, **({"hour": at.hour} if freq != "D" else {})
    )


def verdicts():
    frame, random = plain()
    kind = random.integers(0, 8, ROWS)
    flags = pd.get_dummies(kind, dtype=int).add_prefix("k")
    return frame.join(flags).assign(y=kind % 3), kind, list(flags)


def test_a_finer_verdict_goes_with_its_indicator_columns():
    frame, kind, flags = verdicts()
    assert fix_of(frame.assign(kind=kind)) == [f"dataset.drop=[kind,{','.join(flags)}]"]


def test_indicator_columns_go_without_their_verdict_too():
    frame, _, flags = verdicts()
    assert fix_of(frame) == [f"dataset.drop=[{','.join(flags)}]"]
    assert raised(frame.assign(y=plain()[0].y)) == []


def test_the_causes_of_a_failure_go_together():
    frame, random = plain(rows=2000)
    causes = pd.DataFrame(random.random((2000, 6)) < 0.02).astype(int).add_prefix("c")
    frame = frame.join(causes).assign(y=causes.max(axis=1), night=random.integers(0, 2, 2000))
    assert fix_of(frame) == ["dataset.drop=[c0,c1,c2,c3,c4,c5]"]


@pytest.mark.parametrize("bands", [[13], [10, 14, 18]])
def test_a_grade_of_the_sum_of_items_is_found(bands):
    frame, random = plain(rows=1500)
    items = pd.DataFrame(random.integers(0, 4, (1500, 9))).add_prefix("q")
    (finding,) = raised(frame.join(items).assign(y=np.digitize(items.sum(axis=1), bands)))
    assert set(finding.columns) == set(items)
    assert raised(frame.join(items).assign(y=np.digitize(items.sum(axis=1) + 4 * frame.x1, bands))) == []


def bookings():
    frame, random = plain()
    arrival = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 700, ROWS), "D")
    changed = arrival + pd.to_timedelta(random.integers(1, 9, ROWS) * (1 - 2 * frame.y.to_numpy()), "D")
    return frame.assign(changed=changed), arrival


@pytest.mark.slow
def test_a_date_that_the_outcome_sets_is_dropped_and_never_offered_as_the_time():
    frame, at = bookings()
    assert fix_of(frame.assign(arrival=at, changed=frame.changed + pd.Timedelta(days=30))) == [
        "dataset.drop=[changed]"
    ]
    parts = frame.assign(arrival_year=at.year, arrival_month=at.month_name(), arrival_day=at.day)
    assert fix_of(parts) == ["dataset.drop=[changed]"]
    assert raised(parts.assign(y=plain(1)[0].y)) == []


def test_the_date_of_a_leak_goes_with_it():
    frame = bookings()[0].rename(columns={"changed": "statusDate"})
    frame = frame.assign(
        status=frame.y.map({0: "stayed", 1: "cancelled"}), booked=frame.statusDate[::-1].array
    )
    assert fix_of(frame) == ["dataset.drop=[status,statusDate]"]


@pytest.mark.parametrize("spelt", ["m{}".format, int], ids=["names", "numbers"])
def test_a_subject_with_one_class_is_a_group_and_no_leak(spelt):
    frame, subject = subjects()
    frame = frame.assign(molecule=subject.map(spelt))
    assert [(f.check, f.columns) for f in raised(frame)] == [("undeclared_group", ("molecule",))]
    assert fix_of(frame) == ["dataset.group=molecule"]


def test_subjects_that_are_numbered_class_by_class_are_a_group():
    frame, subject = subjects()
    assert fix_of(frame.assign(unit=subject, y=(subject >= 15).astype(int))) == ["dataset.group=unit"]


def test_a_code_for_the_target_with_many_values_stays_a_leak():
    frame, random = plain()
    code = [f"c{value}" for value in 2 * random.integers(0, 30, ROWS) + frame.y]
    assert [f.check for f in raised(frame.assign(code=code))] == ["target_leak"]


def test_a_leak_and_the_group_that_it_hides_get_one_fix_and_one_score():
    frame, subject = subjects()
    setup = setup_of(frame.assign(unit=subject, made=frame.y), "model=knn")
    found = [f for f in with_fixed_scores(setup, audit(setup)) if f.level != "info"]
    assert [f.fix for f in found] == [("dataset.drop=[made]", "dataset.group=unit")] * 2
    assert found[0].score_if_fixed == found[1].score_if_fixed < 0.75


@pytest.mark.parametrize("pattern", ["{}_{}", "phon_R01_S{:02}_{}", "S{:02}T{}", "lab.{}.{}.wav"])
def test_the_start_of_an_id_is_a_group(pattern):
    frame, subject = subjects()
    frame["the id"] = [pattern.format(unit, row % 15) for row, unit in enumerate(subject)]
    group = setup_of(frame, *fix_of(frame)).task.heads[0].samples
    assert pd.crosstab(group.group, subject[group.row].to_numpy()).gt(0).sum().eq(1).all()
    assert len(set(group.group)) == subject[group.row].nunique()
    assert raised(plain()[0].assign(name=frame["the id"])) == []


def test_speakers_who_all_say_every_word_are_a_group():
    random, speaker, word = np.random.default_rng(0), np.arange(ROWS) // 40, np.arange(ROWS) % 4
    sounds = random.normal(size=(4, 6))[word] * 0.5 + random.normal(size=(15, 4, 6))[speaker, word]
    frame = pd.DataFrame(sounds + random.normal(0, 0.3, (ROWS, 6))).add_prefix("x")
    assert fix_of(frame.assign(speaker=speaker, y=word)) == ["dataset.group=speaker"]


def test_runs_of_rows_with_the_same_attributes_are_a_group():
    (frame, random), subject = plain(), subjects()[1]
    age, weight = random.integers(20, 40, (2, 40))[:, subject]
    frame = frame.assign(age=age, weight=weight + 40, y=random.normal(size=40)[subject] + frame.x1 / 3)
    assert fix_of(frame)[1:] == ["dataset.group=run_group"]
    assert raised(frame.assign(y=plain()[0].y)) == []


@pytest.mark.parametrize("seed", range(3))
def test_readings_in_row_order_are_a_time(seed):
    assert fix_of(sensors(seed)) == ["dataset.ordered=true"]
    assert raised(sensors(seed).sample(frac=1, random_state=0)) == []


@pytest.mark.parametrize("by", [["y"], ["x1"], ["y", "x2"]])
def test_a_sorted_table_is_no_series(by):
    frame = plain()[0].eval("x2 = x1 + x2 / 2").eval("x3 = x1 + x3 / 2")
    assert raised(frame.sort_values(by)) == []


def test_a_series_that_is_sorted_by_class_is_not_split_in_that_order():
    (finding,) = raised(sensors().assign(y=np.arange(1200) // 600))
    assert (finding.check, finding.fix) == ("undeclared_group", ())


@pytest.mark.slow
def test_a_time_in_parts_is_found():
    assert fix_of(in_parts(sensors()).sample(frac=1, random_state=0)) == ["dataset.time=[year,month,day]"]
    assert fix_of(in_parts(sensors(), "h")) == ["dataset.time=[year,month,day,hour]"]
    assert fix_of(in_parts(sensors(), "h").assign(year=lambda rows: rows.year - 2019)) == [
        "dataset.ordered=true"
    ]
    assert raised(in_parts(plain()[0])) == []


def test_shops_that_last_get_a_time_and_no_group_that_would_cost_most_rows():
    frame, random = plain(rows=1500)
    shop, day = np.arange(1500) % 15, np.arange(1500) // 15
    y = random.normal(0, 3, 15)[shop] + random.normal(0, 1, 100).cumsum()[day] + frame.x1
    frame = frame.assign(
        shop=[f"s{s}" for s in shop], when=pd.Timestamp("2020") + pd.to_timedelta(day, "D"), y=y
    )
    assert fix_of(frame) == ["dataset.time=when"]
    assert raised(frame, "dataset.group=shop") == []


def test_any_override_of_a_check_joins_the_fix(monkeypatch):
    added = Finding("mine", "warning", ("x2",), "It is a code.", ("dataset.categorical=[x2]",))
    monkeypatch.setattr(audit_run, "CHECKS", (*audit_run.CHECKS, ("mine", lambda context: [added])))
    setup = setup_of(plain()[0].eval("made = y"), "model=linear")
    found = with_fixed_scores(setup, audit(setup), lambda fix: 0.5)
    assert {(f.fix, f.score_if_fixed) for f in found} == {(("dataset.drop=[made]", *added.fix), 0.5)}
    # No estimate could follow that override, and a fix that is refused does not take the others along.
    assert {f.score_if_fixed for f in with_fixed_scores(setup, audit(setup))} == {None}
    found = with_fixed_scores(setup, audit(setup), accepts=lambda fix: added.fix[0] not in fix)
    assert [f.fix for f in found] == [("dataset.drop=[made]",), added.fix]


def with_ids(seed=0):
    frame, subject = subjects(seed=seed)
    return frame.assign(name=[f"{unit}_{row % 15}" for row, unit in enumerate(subject)])


@pytest.mark.slow
@pytest.mark.parametrize("make", [with_ids, sensors, lambda seed=0: in_parts(sensors(seed), "h")])
def test_the_printed_fix_runs_from_the_file_to_an_export(cli, make):
    frame = make()
    settings = (f"dataset.path={saved(frame)}", "model=tree", "evaluation=standard")
    first = quick(None, *settings)
    (found,) = [f for f in first.result["findings"] if f["check"].startswith("undeclared")]
    run = quick(None, *settings, *found["fix"])
    assert set(checks(run, "warning")) <= {"shift", "miscalibrated"}
    assert first.result["scores"]["val"] > 0.8 and run.result["scores"]["val"] < 0.7
    assert found["score_if_fixed"] == pytest.approx(run.result["scores"]["val"], abs=0.15)
    run.test()
    final, rows = run.finalize(), frame.drop(columns="y")
    assert np.mean(final.predict(rows) == frame.y) > 0.8
    final.export("exported")
    assert cli("predict", "exported", saved(rows, "new.csv"), "-o", "out.csv").status == 0
    assert pd.read_csv("out.csv").iloc[:, -1].tolist() == final.predict(rows).tolist()
    assert cli("evaluate", run.path, saved(make(1), "later.csv")).status == 0
