"""Advice that a run would refuse is mended, replaced or withheld."""

import numpy as np
import pytest
from support import quick, setup_of, table

from basefit.audit.checks.group import declare
from basefit.audit.context import AuditContext
from basefit.config.compose import Request, plan
from basefit.errors import BasefitError
from basefit.findings import Finding
from basefit.runs.dry_run import DryRun
from basefit.runs.prepare import prepare
from basefit.runs.session import Session


def dry_run(frame, *overrides):
    job, session = plan(Request(("target.column=y", *overrides))).jobs[0], Session(frame)
    return DryRun(job, prepare(job.config, session=session), session)


def warning(*fix):
    return Finding("check", "warning", (), "Something is wrong.", fix, 0.5)


def test_a_fix_that_would_be_refused_gives_way_to_the_reason():
    dry = dry_run(table(rows=60), "splitter=kfold")
    refused, kept = dry.with_runnable_fixes([warning("dataset.group=kind"), warning("dataset.drop=[a]")])
    assert (refused.fix, refused.score_if_fixed) == ((), None)
    assert "cannot fill 5 folds" in refused.message
    assert kept == warning("dataset.drop=[a]")


def test_a_fix_that_changes_nothing_is_not_offered():
    (found,) = dry_run(table(rows=60)).with_runnable_fixes([warning("model.early_stopping=inner")])
    assert found.fix == () and "changes nothing" in found.message


def test_fixes_that_are_applied_together_are_checked_together():
    dry = dry_run(table(rows=60))
    first, second = warning("dataset.drop=[a,b]"), warning("dataset.drop=[c,kind]")
    assert dry.accepts(first.fix) and dry.accepts(second.fix)
    assert [finding.fix for finding in dry.with_runnable_fixes([first, second])] == [first.fix, ()]


def test_many_columns_to_drop_cost_one_dry_run():
    dry = dry_run(table(rows=60))
    findings = [warning(f"dataset.drop=[{name}]") for name in "abc"]
    assert list(dry.with_runnable_fixes(findings)) == findings
    assert len(dry.session.values["refusal"]) == 1


def test_a_lone_group_is_offered_a_way_out_that_works():
    frame, own = table(rows=60).assign(site="here"), ("dataset.group=site", "splitter.test.size=0")
    with pytest.raises(BasefitError, match=r"Set dataset\.group=null"):
        dry_run(frame, *own)
    assert dry_run(frame, *own, "dataset.group=null").accepts([])


def test_checking_advice_does_not_read_the_table_again(monkeypatch):
    dry = dry_run(table(rows=60))
    monkeypatch.setattr("basefit.runs.prepare.load_table", None)
    assert dry.accepts(["dataset.drop=[a]"])
    assert not dry.accepts(["dataset.drop=[absent]"])


def test_no_more_folds_are_advised_than_the_groups_can_fill():
    frame = table("regression", rows=16).assign(site=np.arange(16) % 4)
    own = ("dataset.group=site", "splitter.test.size=0")
    advised = quick(frame, *own, "splitter=holdout").result["diagnosis"]["try_next"]
    assert advised == ["splitter=repeated_kfold", "splitter.folds=3"]
    assert quick(frame, *own, *advised).result["status"] == "ok"


def test_a_group_that_is_a_listed_feature_leaves_the_list():
    frame, own = table(rows=60).assign(site=np.arange(60) % 12), "dataset.features=[a,site]"
    fix = declare(AuditContext(setup_of(frame, "target.column=y", own)), "site")
    assert fix == ("dataset.group=site", "dataset.features=[a]")
    dry = dry_run(frame, own)
    assert dry.accepts(fix) and not dry.accepts(fix[:1])


def test_models_per_segment_without_segments_are_refused_before_any_fit(tmp_path):
    with pytest.raises(BasefitError, match=r"dataset\.segment"):
        quick(table(rows=60), "model.per_segment=true")
    assert not list(tmp_path.glob("outputs/*/result.json"))


def test_a_metric_that_no_fold_can_have_is_refused_before_any_fit(tmp_path):
    frame = table(rows=60).assign(when=np.arange(60), y=[0, 1] * 15 + [0] * 30)
    own = ("dataset.time=when", "splitter=holdout")
    with pytest.raises(BasefitError, match=r"undefined in every fold.*evaluation\.metric=log_loss"):
        quick(frame, *own)
    assert not list(tmp_path.glob("outputs/*/result.json"))
    assert quick(frame, *own, "evaluation.metric=log_loss").result["status"] == "ok"
