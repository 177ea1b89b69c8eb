"""Where diagnosis enters a run: the verdict, the slow studies, and the val-test gap."""

from dataclasses import replace

from basefit import audit
from basefit.diagnosis.bias_variance import bias_variance
from basefit.diagnosis.evidence import gather_evidence, learns_no_rows
from basefit.diagnosis.holdout_gap import holdout_gap
from basefit.diagnosis.knobs import check_knobs
from basefit.diagnosis.learning_curve import learning_curve
from basefit.diagnosis.miscalibrated import check_calibration
from basefit.diagnosis.permutation import permutation_importance
from basefit.diagnosis.references import references_for
from basefit.diagnosis.result import (
    BIAS_VARIANCE,
    DIAGNOSIS,
    LEARNING_CURVE,
    PERMUTATION_IMPORTANCE,
    SUGGESTIONS,
    TEST_GAP,
    DiagnosisFacts,
)
from basefit.diagnosis.verdict import diagnose
from basefit.diagnosis.views.holdout_gap import describe_gap
from basefit.diagnosis.views.thorough import describe_learning, describe_shuffling, describe_variance
from basefit.evaluation.gap_noise import measure_gap
from basefit.findings import Finding
from basefit.runs.prepare import Prepared
from basefit.runs.references import References
from basefit.runs.session import Session
from basefit.runs.stage import Contribution, FittedRun, OpenedRun, Stage
from basefit.runs.test_set.fold_predictions import predict_by_fold


def check_model_knobs(prepared: Prepared, session: Session) -> None:
    check_knobs(prepared.setup.config.model)


def verdict(run: FittedRun) -> Contribution:
    """The stage that adds the verdict, the suggestions and the check of calibration."""
    miscalibrated, calibrating = check_calibration(run)
    diagnosis = diagnose(run.prepared.setup, run.cv, _references(run), run.dry_run, calibrating)
    if diagnosis.replaces_model:
        # Calibrating a model that should go is no next step.
        miscalibrated = [replace(finding, level="info") for finding in miscalibrated]
    facts = DiagnosisFacts(
        diagnosis.provisional,
        diagnosis.explanation,
        diagnosis.try_next,
        {**diagnosis.headroom},
        diagnosis.tried,
        diagnosis.gain_of_rows,
    )
    return Contribution(
        {DIAGNOSIS: facts, SUGGESTIONS: diagnosis.suggestions},
        (*miscalibrated, *diagnosis.findings),
        verdict=diagnosis.verdict,
        advice=diagnosis.advice,
    )


def thorough_studies(run: FittedRun) -> Contribution:
    """The stage that adds permutation importance, the learning curve, and bias and variance."""
    setup, cv = run.setup, run.cv
    shuffled = permutation_importance(setup, cv)
    shuffled.summary = describe_shuffling(shuffled)
    if learns_no_rows(cv):
        note = "It learns nothing from train rows, so it has no learning curve and no variance."
        return Contribution({PERMUTATION_IMPORTANCE: shuffled}, notes=[note])
    curve = learning_curve(setup, cv, gather_evidence(setup, cv, {"dummy": run.dummy}))
    curve.summary = describe_learning(curve, setup.time_ordered)
    parts = bias_variance(setup, cv, _references(run))
    parts.summary = describe_variance(parts)
    return Contribution({PERMUTATION_IMPORTANCE: shuffled, LEARNING_CURVE: curve, BIAS_VARIANCE: parts})


def val_test_gap(run: OpenedRun) -> Contribution:
    """The stage that judges the test score against the val score, once the test set is open."""
    shifts = _shifts(run)
    shifted = any(finding.check == "shift" for finding in shifts)
    predicted = predict_by_fold(run.setup, run.test, run.predictor.models, run.val)
    measured = measure_gap(run.setup, run.val, predicted, run.test)
    gap, findings = describe_gap(holdout_gap(run.result, measured, run.rivals, shifted))
    return Contribution({TEST_GAP: gap}, (*shifts, *findings))


def _shifts(run: OpenedRun) -> list[Finding]:
    """Whether the test rows' features can be told from the others'. A quick run does not ask."""
    setup = run.setup
    if setup.config.evaluation.level == "quick":
        return []
    train, sources = setup.task.heads[0].samples, setup.task.schema.sources
    return audit.test_shift(train, run.test[0].samples, sources, setup.config.seed, setup.clock)


def _references(run: FittedRun) -> References:
    return references_for(run.setup, run.cv, run.dry_run)


PRECHECKS = (check_model_knobs,)
STAGES = (
    Stage("diagnosis", FittedRun, verdict),
    Stage("thorough", FittedRun, thorough_studies, level="thorough"),
    Stage("gap", OpenedRun, val_test_gap),
)
