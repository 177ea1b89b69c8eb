"""Fit a prepared run on its folds, and judge it as far as its evaluation level asks."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from basefit.config.compose import Job
from basefit.config.schema import Model
from basefit.config.validate import plain
from basefit.diagnosis.references import fit_references, same_model
from basefit.diagnosis.verdict import diagnose
from basefit.evaluation.crossval import CrossValidation, cross_validate
from basefit.evaluation.importance import importance_table
from basefit.evaluation.setup import Setup
from basefit.findings import Finding
from basefit.pipeline.advice import DryRun
from basefit.pipeline.log import RunLog
from basefit.pipeline.prepare import Prepared
from basefit.pipeline.record import ranked, user_code
from basefit.pipeline.scores import require_a_score, score_fields
from basefit.pipeline.session import Session, digest
from basefit.runs.folder import RunFolder


@dataclass(frozen=True)
class Validated:
    setup: Setup  # with the tuned model, if there is one
    cv: CrossValidation
    fields: dict[str, Any]
    importance: pd.DataFrame | None


def validate(
    job: Job,
    prepared: Prepared,
    session: Session,
    new_rows: pd.DataFrame | None,
    folder: RunFolder,
    log: RunLog,
) -> Validated:
    setup, level = prepared.setup, prepared.setup.config.evaluation.level
    dry = DryRun(job, prepared.table, session)
    with log.stage("fit"):
        model, cv, tuned = _fit(prepared, folder)
        require_a_score(setup.metric, cv.val_scores(setup.metric))
    setup = replace(setup, config=replace(setup.config, model=model))
    with log.stage("references"):
        names = ("dummy",) if level == "quick" else ("dummy", "linear", "lightgbm")
        references = _references(setup, cv, names, session, prepared.key)
    with log.stage("scores"):
        fields = score_fields(setup, cv, references["dummy"])
        diagnosis = diagnose(
            prepared.setup, cv, references, None if job.flags else job.overrides, dry.accepts
        )
    sources = (prepared.table, prepared.seal, setup.task, prepared.split, cv)
    findings: list[Finding] = [f for source in (*sources, diagnosis) for f in source.findings]
    fields |= {
        "verdict": diagnosis.verdict,
        "advice": diagnosis.advice,
        "diagnosis": {
            n: getattr(diagnosis, n) for n in ("provisional", "explanation", "try_next", "headroom")
        },
        "notes": [note for source in sources[1:] for note in source.notes],
        "model_details": cv.details,
        "fitted_model": plain(model),
    }
    if tuned:
        findings += tuned.findings
        fields["tuning"] = tuned.details
        if tuned.val_corrected is not None:
            fields["scores"]["val_corrected"] = tuned.val_corrected
    importance = importance_table(setup, cv)
    fields["importance"] = [] if importance is None else importance.head(200).to_dict("records")
    if level != "quick":
        from basefit.audit.run import audit, with_fixed_scores

        with log.stage("audit"):
            audited = session.remember("audit", prepared.key, lambda: audit(setup, new_rows))
            findings = [*with_fixed_scores(setup, audited), *findings]
        fields |= {"associations": audited.associations, "audit_skipped": audited.skipped}
    if level == "thorough":
        from basefit.diagnosis.thorough import thorough

        with log.stage("thorough"):
            fields |= thorough(setup, cv, references)
    return Validated(setup, cv, fields | {"findings": ranked(dry.vetted(findings))}, importance)


def _fit(prepared: Prepared, folder: RunFolder) -> tuple[Model, CrossValidation, Any]:
    setup, config = prepared.setup, prepared.setup.config
    if config.tuning.method == "none":
        return config.model, cross_validate(setup, keep_models=True), None
    from basefit.tuning.study import tune

    # A study of its own unless one is named, so that the same command gives the same numbers.
    tuning = replace(config.tuning, storage=config.tuning.storage or str(folder.file("study.log")))
    key = digest(prepared.key, config.model, *filter(None, user_code(setup).values()))
    tuned = tune(replace(setup, config=replace(config, tuning=tuning)), key)
    return tuned.model, tuned.cv, tuned


def _references(
    setup: Setup, cv: CrossValidation, names: tuple[str, ...], session: Session, key: str
) -> dict[str, CrossValidation]:
    own = {name: cv for name in names if same_model(setup, name)}

    def fitted(name: str) -> dict[str, CrossValidation]:
        if name in own:
            return {name: replace(cv, folds=tuple(replace(fold, models=()) for fold in cv.folds))}
        return fit_references(setup, (name,))

    references: dict[str, CrossValidation] = {}
    for name in names:
        references |= session.remember(name, key, partial(fitted, name))
    return references | own
