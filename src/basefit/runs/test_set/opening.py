"""Opening the test set: the only code that scores its rows."""

from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import numpy as np

from basefit.data.given_test import check_test_features
from basefit.data.samples import Head
from basefit.data.task import heads_at
from basefit.errors import BasefitError
from basefit.evaluation.intervals import bootstrap_interval, resampling_units
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Progress, Setup, silent
from basefit.findings import Finding
from basefit.models.fitted import Fitted, voted_class
from basefit.runs.finding import find_runs
from basefit.runs.folder import RunFolder
from basefit.runs.oof import oof_frame, stored_predictions
from basefit.runs.predictor import Predictor, load_predictor
from basefit.runs.record import ranked
from basefit.runs.result import RunResult
from basefit.runs.scores import all_metrics
from basefit.runs.stage import Contribution, OpenedRun, run_stages
from basefit.runs.stored import StoredRun
from basefit.runs.test_set.ledger import count_looks, keys_of
from basefit.runs.test_set.looks import SealedRows
from basefit.runs.user_code.copies import with_run_code
from basefit.splitting.seal import how_to_seal, seal_test_set


@with_run_code
def open_stored(folder: RunFolder, progress: Progress = silent) -> RunFolder:
    """Opens a finished run's test set. Asking again gives the stored score, and is no new look."""
    folder.finished.require_testable()
    if folder.finished.test_opened:
        return folder
    if not folder.finished.rows.test:
        raise BasefitError(f"{folder.path} has no test set. {how_to_seal(folder.config)}")
    stored, result = StoredRun(folder, progress), deepcopy(folder.finished)
    stored.setup.metric.check_unchanged(result.user_code.metric, result.run)
    predictor, notes = load_predictor(stored)
    result.notes += tuple(notes)
    sealed = SealedRows(stored.table, stored.test_rows)
    return folder.save(open_test(result, folder, folder.outputs, sealed, stored.setup, predictor))


def open_test(
    result: RunResult,
    folder: RunFolder,
    outputs: Path,
    sealed: SealedRows,
    setup: Setup,
    predictor: Predictor,
) -> RunResult:
    """The result with its test scores. The look is logged."""
    result = deepcopy(result)
    check_test_features(sealed.table, predictor.schema)
    folds = stored_predictions(folder.holding(result))
    heads, notes = heads_at(sealed.table, predictor.schema, sealed.test, seal_test_set(sealed.table).roles)
    predictions = list(map(predictions_of, heads, predictor.models, predictor.thresholds))
    # The look is logged before its score is stored, so a crash cannot give a free one.
    sealed.log_look(outputs, result)
    keys = sealed.keys(outputs, result.table.target_hash)
    result.test_opened, result.test_looks = True, count_looks(outputs, *keys)
    folder.save_frame("test.parquet", oof_frame(result, [predictions]).drop(columns="fold"))

    metric, scores = setup.metric, result.scores
    for other in all_metrics(setup.config, metric, heads[0].outcome):
        if other.name in result.metrics:
            result.metrics[other.name].test = other.over(predictions)
    for head, predicted in zip(result.heads, predictions, strict=True):
        head.test = metric.score(predicted)
    scores.test, result.test_interval = metric.over(predictions), bootstrap_interval(metric, predictions)
    if (val := scores.val if scores.val_corrected is None else scores.val_corrected) is not None:
        result.gaps.val_test = metric.sign * (val - scores.test)

    result = Contribution(findings=_reuse_findings(result.test_looks), notes=notes).added_to(result)
    rivals = _rivals(result, outputs, keys | {result.table.target_hash})
    result = run_stages(OpenedRun(result, folder, sealed.table, setup, predictor, folds, heads, rivals))
    result.findings = ranked(result.findings)
    return result


def predictions_of(head: Head, model: Fitted, threshold: float | None) -> Predictions:
    """A fitted model's predictions for a head's samples, beside their labels."""
    samples = head.samples
    if not len(samples):
        raise BasefitError(f"No test row has a usable {head.outcome.column!r}, so there is nothing to score.")
    values = model.predict(samples.inputs)
    if values.ndim == 2:
        # A class that only the test set has was given no probability.
        values = np.pad(values, ((0, 0), (0, len(head.outcome.classes) - values.shape[1])))
    unit, decision = resampling_units(samples), voted_class(model, samples.inputs)
    return Predictions(
        head.outcome, samples.row, samples.y, values, samples.weight, threshold, unit, decision, samples.scale
    )


def _rivals(result: RunResult, outputs: Path, keys: set[str]) -> int:
    """How many other runs on this target the opened one may have been picked from."""
    rivals = {result.id}
    for other in find_runs([], outputs):
        with suppress(BasefitError):
            table = other.finished.table
            if keys.intersection(keys_of(table.target_hash, table.hash)) and other.finished.has_own_scores:
                rivals.add(other.finished.id)
    return len(rivals) - 1


def _reuse_findings(looks: int) -> list[Finding]:
    message = (
        f"This table's test set has had {looks} looks. If earlier ones guided any choice, "
        "it now acts as a second val set, and its score is too optimistic."
    )
    return [Finding("test_reuse", "warning", (), message)] if looks > 1 else []
