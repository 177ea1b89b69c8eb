"""`basefit score`: another tool's out-of-fold predictions, stored as a run that can be compared."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec.structs import asdict

from basefit.comparison.contrasts import ALPHA
from basefit.comparison.entries import COLUMN_FAULTS
from basefit.comparison.external_file import read_predictions
from basefit.config.compose import Job
from basefit.config.schema import Model, Tuning
from basefit.config.words import command
from basefit.errors import BasefitError, RunFailed, figure, listing
from basefit.evaluation.crossval import CrossValidation, FoldResult
from basefit.evaluation.intervals import paired_difference
from basefit.evaluation.setup import Setup
from basefit.findings import Finding
from basefit.runs.external_run import ExternalRun
from basefit.runs.finding import short_outputs
from basefit.runs.folder import RunFolder, new_folder
from basefit.runs.oof import oof_frame
from basefit.runs.record import job_record, ranked
from basefit.runs.references import fit_references
from basefit.runs.result import FeatureTypes, PreparedRun, RunResult, ScoredFile, Scores, UserCode
from basefit.runs.scores import all_metrics, require_a_score, scored_run
from basefit.runs.stage import ScoredRun, run_stages
from basefit.runs.stored import StoredRun
from basefit.runs.test_set.ledger import count_looks, keys_of


def score_file(folder: RunFolder, file: Path, name: str | None = None) -> RunFolder:
    """Store the file as a new run on the table and folds of `folder`. A refused file leaves no folder."""
    stored = StoredRun(folder)
    base, setup, name = folder.finished, stored.setup, name or Path(file).stem
    setup.metric.check_unchanged(base.user_code.metric, base.run)
    dummy = fit_references(setup, ("dummy",))["dummy"]
    names = [head.name for head in base.heads]
    given = read_predictions(file, base.task, names, [fold.val for fold in dummy.folds], folder.splits())
    if given.labels_only and not setup.metric.uses_threshold:
        raise BasefitError(
            f"{file} holds labels alone, and {setup.metric.name} needs probabilities. Add a proba_CLASS "
            "column for each class, or score it against a run with evaluation.metric=accuracy."
        )
    cv = CrossValidation(tuple(FoldResult((), heads) for heads in given.folds), (None,) * len(names))
    try:
        require_a_score(setup.metric, cv.val_scores(setup.metric))
    except RunFailed as error:
        raise BasefitError(f"{file} cannot be scored. {error}") from None

    outputs = short_outputs(folder)
    config = replace(folder.config, name=name, model=Model(name=name), tuning=Tuning(), outputs=str(outputs))
    run = RunFolder(new_folder(outputs, name))
    record = PreparedRun(
        **asdict(job_record(Job(config, ()), run.path)),
        # What the table and its folds decide, whichever tool was fitted on them.
        **{field: getattr(base, field) for field in ("task", "positive", "metric", "rows", "table", "split")},
        features=FeatureTypes({}, {}),
        user_code=UserCode(setup.metric.fingerprint, None),
    )
    record.command, record.timings = command("score", str(folder.path), str(file), "--name", name), {}
    run.save(record)
    result: RunResult = ExternalRun.extending(
        scored_run(record, setup, cv, dummy),
        external=True,
        labels_only=given.labels_only,
        scored=ScoredFile(str(file), base.id),
    )
    if given.labels_only:
        metrics = all_metrics(config, setup.metric, base.heads[0].outcome)
        result.metrics = {m.name: result.metrics[m.name] for m in metrics if m.uses_threshold}
    result = run_stages(ScoredRun(result, run, stored.table, setup, cv, dummy))
    result.findings = ranked([*_below_dummy(setup, cv, dummy, result.scores), *_leaks(base)])
    result.notes = (f"Predictions from {file}. With no train score there is no verdict.", *given.notes)
    if config.evaluation.threshold or config.evaluation.costs:
        result.notes += (
            "No threshold is picked for another tool. To be scored at one, give each row's class at that "
            "threshold in the column prediction.",
        )
    result.test_looks = count_looks(outputs, *keys_of(base.table.target_hash, base.table.hash))
    run.save_frame("splits.parquet", folder.splits())
    run.save_frame("oof.parquet", oof_frame(result, given.folds))
    return run.save(result)


def _below_dummy(setup: Setup, cv: CrossValidation, dummy: CrossValidation, scores: Scores) -> list[Finding]:
    lead = paired_difference(
        setup.metric, [f.val for f in dummy.folds], [f.val for f in cv.folds], setup.val_over_train
    )
    if not (lead.mean > 0 and lead.p_value < ALPHA):
        return []
    message = (
        f"The val {setup.metric.name} of {figure(scores.val)} is worse than the dummy's "
        f"{figure(scores.dummy)}. Check that each prediction stands beside its own row and class."
    )
    return [Finding("below_dummy", "warning", (), message)]


def _leaks(base: RunResult) -> Iterator[Finding]:
    """The table's leaks, as warnings, since it is unknown which columns the other tool used."""
    for finding in base.findings:
        if (
            finding.check in COLUMN_FAULTS
            and finding.columns
            and (finding.level == "error" or not base.has_model)
        ):
            columns = listing(map(repr, finding.columns))
            message = (
                f"The audit found a leak in {columns}. If the other tool used it, do not trust this score."
            )
            yield Finding(finding.check, "warning", finding.columns, message)
