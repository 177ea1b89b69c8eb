"""What a run learns beside its scores. Each step adds its part to the result."""

import shlex

import msgspec

from basefit.config.compose import Job
from basefit.config.merging import names_in
from basefit.config.overrides import key_of
from basefit.config.schema import Tuning
from basefit.config.validate import plain
from basefit.config.words import override
from basefit.data.names import matches
from basefit.diagnosis.miscalibrated import add_calibration
from basefit.diagnosis.bias_variance import bias_variance
from basefit.diagnosis.evidence import gather, learns_no_rows
from basefit.diagnosis.learning_curve import learning_curve
from basefit.diagnosis.verdict import diagnose
from basefit.diagnosis.views.thorough import describe_learning, describe_shuffling, describe_variance
from basefit.errors import listing
from basefit.diagnosis.permutation import permutation_importance
from basefit.explain.slices.search import SliceScorer, TableSlicer
from basefit.explain.slices.stack import stacked
from basefit.findings import Finding
from basefit.handover.predict import rehearsal_rows
from basefit.runs.dry_run import DryRun
from basefit.runs.files import jsonable
from basefit.runs.fit import Fit, References
from basefit.runs.prepare import Prepared
from basefit.runs.result import Association, DiagnosisFacts, RunResult


def add_model_facts(result: RunResult, prepared: Prepared, fit: Fit) -> None:
    stages = (prepared.seal, fit.setup.task, prepared.split, fit.cv)
    result.findings += (*prepared.table.findings, *(found for stage in stages for found in stage.findings))
    result.notes += tuple(note for stage in stages for note in stage.notes)
    result.model_details, result.fitted_model = fit.cv.details, plain(fit.setup.config.model)
    if fit.tuned:
        result.tuning, result.scores.val_corrected = fit.tuned.facts, fit.tuned.val_corrected
        result.findings += fit.tuned.findings
    elif (tuning := prepared.setup.config.tuning) != Tuning() and tuning.method == "none":
        message = "The keys under tuning are ignored: nothing is tuned without tuning=optuna."
        result.findings += (Finding("ignored_setting", "info", (), message),)


def add_undropped(result: RunResult, prepared: Prepared, job: Job) -> None:
    """Says what an override kept of the file's lists and query, and warns where it emptied the drops."""
    result.notes += tuple(
        f"dataset.{key} adds to the config file's list, which keeps {listing(map(repr, names), 4)}. "
        f"To replace the list, put '~dataset.{key}' before it."
        for key, names in job.kept_from_files.items()
    )
    dataset, used = prepared.table.config.dataset, prepared.setup.task.schema.used
    query, given = job.in_files.get("query"), "dataset.query" in map(key_of, job.overrides)
    if query and given and dataset.query and str(query) not in dataset.query:
        both = shlex.quote(override("dataset.query", f"({query}) and ({dataset.query})"))
        result.notes += (f"dataset.query replaces the config file's. To keep both, write {both}.",)
    found = (column for name in names_in(job.in_files.get("drop")) for column in matches(name, used))
    meant = (*dataset.drop, *dataset.trusted, *dataset.features)
    back = tuple(dict.fromkeys(name for name in found if name not in meant))
    if back:
        message = (
            f"Overriding dataset.drop brings back {listing(map(repr, back))}, which the config file drops. "
            "If you mean to, say so with dataset.trusted."
        )
        fix = (override("dataset.drop", [*dataset.drop, *back]),)
        result.findings += (Finding("drop_overridden", "warning", back, message, fix),)


def add_verdict(
    result: RunResult, prepared: Prepared, fit: Fit, references: References, dry_run: DryRun
) -> None:
    calibrated = add_calibration(result, prepared, fit, dry_run)
    found = diagnose(prepared.setup, fit.cv, references, dry_run, calibrated)
    result.verdict, result.advice = found.verdict, found.advice
    result.diagnosis = DiagnosisFacts(
        found.provisional,
        found.explanation,
        found.try_next,
        {**found.headroom},
        found.tried,
        found.gain_of_rows,
    )
    result.suggestions = found.suggestions
    result.findings += found.findings


def add_audit(result: RunResult, prepared: Prepared, fit: Fit, dry_run: DryRun) -> None:
    from basefit.audit.run import audit, with_fixed_scores

    session = dry_run.session
    audited = session.remember(
        "audit", prepared.key, lambda: audit(fit.setup, rehearsal_rows(prepared, session))
    )
    result.findings = (*with_fixed_scores(fit.setup, audited, dry_run.score), *result.findings)
    result.associations = msgspec.convert(jsonable(audited.associations), tuple[Association, ...])
    result.audit_skipped = audited.skipped


def add_worst_slices(result: RunResult, prepared: Prepared, fit: Fit) -> None:
    metric = fit.setup.metric
    scorer = SliceScorer(stacked([fold.val for fold in fit.cv.folds], metric), metric)
    strongest = [own.feature for own in result.associations or ()]
    result.worst_slices = TableSlicer(prepared.table, fit.setup.task.schema, scorer).brief_search(strongest)


def add_slow_studies(result: RunResult, fit: Fit, references: References) -> None:
    setup, cv = fit.setup, fit.cv
    result.permutation_importance = shuffled = permutation_importance(setup, cv)
    shuffled.summary = describe_shuffling(shuffled)
    if learns_no_rows(cv):
        result.notes += ("It learns nothing from train rows, so it has no learning curve and no variance.",)
        return
    result.learning_curve = curve = learning_curve(
        setup, cv, gather(setup, cv, {"dummy": references["dummy"]})
    )
    result.bias_variance = parts = bias_variance(setup, cv, references)
    curve.summary = describe_learning(curve, setup.time_ordered)
    parts.summary = describe_variance(parts)
