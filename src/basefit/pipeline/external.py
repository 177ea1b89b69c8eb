"""`basefit score`: another tool's out-of-fold predictions, stored as a run that can be compared."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from basefit.comparison.contrasts import ALPHA
from basefit.comparison.entries import COLUMN_FAULTS
from basefit.config.compose import Job
from basefit.config.schema import Model, Tuning
from basefit.config.words import command
from basefit.diagnosis.references import fit_references
from basefit.errors import BasefitError, RunFailed, figure, listing
from basefit.evaluation.crossval import CrossValidation, FoldResult
from basefit.evaluation.intervals import paired_difference
from basefit.evaluation.metrics import find_metric
from basefit.evaluation.setup import Setup
from basefit.findings import Finding
from basefit.pipeline.external_file import read_predictions
from basefit.pipeline.looks import SealedRows
from basefit.pipeline.record import job_fields, ranked
from basefit.pipeline.scores import require_a_score, score_fields
from basefit.pipeline.stored import StoredRun
from basefit.runs.folder import RunFolder, new_folder
from basefit.runs.oof import oof_frame

# What the table and its folds decide, whichever tool was fitted on them.
INHERITED = ("task", "positive", "metric", "rows", "table", "split")


def score_file(folder: RunFolder, file: Path, name: str | None = None) -> RunFolder:
    """A new run beside `folder`, on its table and folds. A file that is refused leaves no folder."""
    stored = StoredRun(folder)
    base, setup, name = folder.finished, stored.setup, name or Path(file).stem
    setup.metric.check_unchanged(base)
    dummy = fit_references(setup, ("dummy",))["dummy"]
    names = [head.name for head in setup.task.heads]
    given = read_predictions(file, base["task"], names, [fold.val for fold in dummy.folds], folder.splits())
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
    outputs, fields = _outputs(folder), score_fields(setup, cv, dummy)
    if given.labels_only:
        outcome = setup.task.heads[0].outcome
        fields["metrics"] = {
            metric: own
            for metric, own in fields["metrics"].items()
            if find_metric(metric, outcome).uses_threshold
        }
    findings = [*_below_dummy(setup, cv, dummy, fields["scores"]), *_leaks(base)]

    config = replace(folder.config, name=name, model=Model(name=name), tuning=Tuning(), outputs=str(outputs))
    looks = SealedRows(stored.table, stored.parts[1]).count_looks(outputs, base["table"]["target_hash"])
    run = RunFolder(new_folder(outputs, name))
    result = job_fields(Job(config, ()), run.path) | {field: base[field] for field in INHERITED}
    run.save(result)
    run.save_frame("splits.parquet", folder.splits())
    run.save_frame("oof.parquet", oof_frame(base["task"], names, given.folds))
    own: dict[str, Any] = {
        "status": "ok",
        "external": True,
        "user_code": {"metric": setup.metric.fingerprint, "estimator": None},
        "labels_only": given.labels_only,
        "scored": {"file": str(file), "on": base["id"]},
        "command": command("score", str(folder.path), str(file), "--name", name),
        "features": {"used": {}, "excluded": {}},
        "verdict": None,
        "advice": [],
        "findings": ranked(findings),
        "notes": [f"Predictions from {file}. With no train score there is no verdict.", *given.notes],
        "test_looks": looks,
        "timings": {},
    }
    return run.save(result | fields | own)


def _outputs(folder: RunFolder) -> Path:
    """As short as the user would write it."""
    outputs = folder.outputs.resolve()
    return outputs.relative_to(Path.cwd()) if outputs.is_relative_to(Path.cwd()) else outputs


def _below_dummy(
    setup: Setup, cv: CrossValidation, dummy: CrossValidation, scores: dict[str, float]
) -> list[Finding]:
    lead = paired_difference(
        setup.metric, [f.val for f in dummy.folds], [f.val for f in cv.folds], setup.val_over_train
    )
    if not (lead.mean > 0 and lead.p_value < ALPHA):
        return []
    message = (
        f"The val {setup.metric.name} of {figure(scores['val'])} is worse than the dummy's "
        f"{figure(scores['dummy'])}. Check that each prediction stands beside its own row and class."
    )
    return [Finding("below_dummy", "warning", (), message)]


def _leaks(base: dict[str, Any]) -> list[Finding]:
    """Which columns the other tool used is unknown, so a leak in the table is a warning here."""
    return [
        Finding(
            found["check"],
            "warning",
            tuple(found["columns"]),
            f"The audit found a leak in {listing(map(repr, found['columns']))}. "
            "If the other tool used it, do not trust this score.",
        )
        for found in base["findings"]
        if found["check"] in COLUMN_FAULTS
        and found["columns"]
        and (found["level"] == "error" or base.get("external"))
    ]
