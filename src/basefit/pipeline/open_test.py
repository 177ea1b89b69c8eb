"""Opening the test set: the only code that scores its rows."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from basefit.data.samples import Head
from basefit.data.table import Table
from basefit.data.task import heads_at
from basefit.diagnosis.holdout_gap import judge_test_gap
from basefit.errors import BasefitError
from basefit.evaluation.intervals import bootstrap_interval, resampling_units
from basefit.evaluation.predictions import Predictions
from basefit.evaluation.setup import Progress, Setup, silent
from basefit.findings import Finding
from basefit.models.fitted import Fitted, own_decision
from basefit.pipeline.looks import SealedRows
from basefit.pipeline.predictor import Predictor, load_predictor
from basefit.pipeline.record import ranked
from basefit.pipeline.scores import all_metrics
from basefit.pipeline.stored import StoredRun
from basefit.runs.files import jsonable
from basefit.runs.folder import RunFolder, find_runs
from basefit.runs.ledger import count_looks, reuse_findings
from basefit.runs.oof import oof_frame
from basefit.splitting.seal import carve, how_to_seal


def is_opened(result: dict[str, Any]) -> bool:
    return bool(result.get("test_opened"))


def open_stored(folder: RunFolder, progress: Progress = silent) -> RunFolder:
    """Open a finished run's test set. Asking again gives the stored score, and is no new look."""
    result = folder.finished
    if is_opened(result):
        return folder
    if not result["rows"]["test"]:
        raise BasefitError(f"{folder.path} has no test set. {how_to_seal(folder.config)}")
    stored = StoredRun(folder, progress)
    stored.setup.metric.check_unchanged(result)
    predictor, notes = load_predictor(stored)
    result = result | {"notes": [*result["notes"], *notes]}
    folder = folder.save(
        open_test(folder, result, folder.outputs, stored.table, stored.setup, stored.parts[1], predictor)
    )
    if folder.file("report.html").exists():
        from basefit.report.run import write_run_report

        write_run_report(folder, folder.file("report.html"))
    return folder


def open_test(
    folder: RunFolder,
    result: dict[str, Any],
    outputs: Path,
    table: Table,
    setup: Setup,
    rows: np.ndarray,
    predictor: Predictor,
) -> dict[str, Any]:
    """The result with the test score, the val-test gap and what they mean."""
    heads, notes = heads_at(table, predictor.schema, rows, carve(table).roles)
    predictions = list(map(_predictions, heads, predictor.models, predictor.thresholds))
    # The look is logged before its score is stored, so a crash cannot give a free one.
    sealed = SealedRows(table, rows)
    sealed.log_look(outputs, result, folder.path)
    target_hashes = sealed.target_hashes(outputs, result["table"]["target_hash"])
    looks = count_looks(outputs, *target_hashes)
    metric, val = setup.metric, result["scores"].get("val_corrected", result["scores"]["val"])
    scores = {m.name: m.over(predictions) for m in all_metrics(setup.config, metric, heads[0].outcome)}
    test, interval = scores[metric.name], bootstrap_interval(metric, predictions)
    findings = reuse_findings(looks) + _shift(setup, heads[0])
    shifted = any(finding.check == "shift" for finding in findings)
    judgement, more = judge_test_gap(result, test, interval, _rivals(result, outputs, target_hashes), shifted)
    frame = oof_frame(result["task"], [head.name for head in heads], [predictions])
    folder.save_frame("test.parquet", frame.drop(columns="fold"))
    opened = {
        "test_opened": True,
        "test_looks": looks,
        "scores": result["scores"] | {"test": test},
        "test_interval": interval,
        "gaps": result["gaps"] | {"val_test": metric.sign * (val - test)},
        "test_gap": judgement,
        "metrics": {name: own | {"test": scores.get(name)} for name, own in result["metrics"].items()},
        "heads": [
            own | {"test": metric.score(p)} for own, p in zip(result["heads"], predictions, strict=True)
        ],
        "findings": ranked([*(Finding(**earlier) for earlier in result["findings"]), *findings, *more]),
        "notes": [*result["notes"], *notes],
    }
    return dict(jsonable(result | opened))


def _predictions(head: Head, model: Fitted, threshold: float | None) -> Predictions:
    samples = head.samples
    if not len(samples):
        raise BasefitError(f"No test row has a usable {head.outcome.column!r}, so there is nothing to score.")
    values = model.predict(samples.inputs)
    if values.ndim == 2:
        # A class that only the test set has was given no probability.
        values = np.pad(values, ((0, 0), (0, len(head.outcome.classes) - values.shape[1])))
    unit, decision = resampling_units(samples), own_decision(model, samples.inputs)
    return Predictions(
        head.outcome, samples.row, samples.y, values, samples.weight, threshold, unit, decision
    )


def _shift(setup: Setup, test: Head) -> list[Finding]:
    if setup.config.evaluation.level == "quick":
        return []
    from basefit.audit.shift import test_shift

    train, sources = setup.task.heads[0].samples, setup.task.schema.sources
    return test_shift(train, test.samples, sources, setup.config.seed, setup.clock)


def _rivals(result: dict[str, Any], outputs: Path, target_hashes: set[str]) -> int:
    """How many other runs on this target the opened one may have been picked from."""
    rivals = {result["id"]}
    for other in find_runs([], outputs):
        with suppress(BasefitError):
            if other.finished["table"]["target_hash"] in target_hashes:
                rivals.add(other.result["id"])
    return len(rivals) - 1
