"""Whether the audit's fix gives the error that an analyst who knew the table's trap would get.

    python benchmarks/traps.py LEAKS [--arena ARENA] [--audit-only] [--tables PART_OF_A_NAME ...]

LEAKS holds `index.csv` and `NAME.parquet`: public tables with a leak, a group or a time. The index is model-
labelled. Each table gets three quick runs: the default, one with the fix of one audit, and the analyst's. The
error is 1 - AUC, log loss or RMSE on the val rows. A trap is costly where the default's error is under 0.8 of
the analyst's, and mended where the fix's is within a fifth of it. The disguised tables are the same ones
without the column that gives the trap away. The tables of ARENA have no known trap, so a finding is a false
alarm. The audit's rules were chosen with all these tables in view.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import pandas as pd
from leakage_corpus import config_of, raised

import basefit
from basefit.config.words import merge_overrides, override
from basefit.runs.prepare import prepare

METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


def in_parts(frame):
    at = frame.pop("date").dt
    return frame.assign(year=at.year, month=at.month, day=at.day, hour=at.hour, minute=at.minute)


def without(*names):
    return lambda frame: frame.drop(columns=list(names))


def shuffled(frame):
    return frame.sample(frac=1, random_state=0, ignore_index=True)


DISGUISES = {
    "appliances_energy": {"no date": without("date"), "the date in parts": in_parts},
    "electricity": {"no date": without("date")},
    "cardiotocography": {"no CLASS": without("CLASS")},
    "hotel_bookings": {"no status": without("reservation_status")},
    "parkinsons_telemonitoring": {"no subject": without("subject#")},
    "musk": {"shuffled": shuffled},
}


def analysts(table):
    """The overrides of someone who knows the trap."""
    columns = table.columns.split()
    if table.trap == "target":
        return [override("dataset.drop", columns)]
    name, _, prefix = columns[0].partition(":")
    if prefix:
        return [f'dataset.derive.unit={name}.str.split("_").str[0]', "dataset.group=unit"]
    return [override(f"dataset.{table.trap}", name)]


def audited(frame, settings):
    """The kind of task, and the fix of all errors and warnings."""
    setup = prepare(config_of(*settings), frame).setup
    fix = merge_overrides((), [word for finding in raised(setup) for word in finding.fix])
    return setup.task.heads[0].outcome.kind, fix


def error(frame, kind, overrides):
    with tempfile.TemporaryDirectory() as outputs, warnings.catch_warnings(action="ignore"):
        settings = ("evaluation=quick", f"evaluation.metric={METRICS[kind]}", f"outputs={outputs}")
        score = basefit.run(*overrides, *settings, data=frame).result["scores"]["val"]
    return 1 - score if kind == "binary" else score


def traps(folder, chosen, audit_only):
    mended = {"as published": [], "disguised": []}
    for table in pd.read_csv(folder / "index.csv").itertuples():
        if chosen and not any(part in table.name for part in chosen):
            continue
        whole, honest = pd.read_parquet(folder / f"{table.name}.parquet"), None
        settings = (override("target.column", table.target), "workers=1")
        for label, disguise in {"": lambda frame: frame, **DISGUISES.get(table.name, {})}.items():
            frame = disguise(whole.copy())
            kind, fix = audited(frame, settings)
            left = audited(frame, (*settings, *fix))[1] if fix else []
            print(f"{table.name} {label}: {' '.join(fix) or 'no fix'}; left after it: {left}", flush=True)
            if audit_only:
                continue
            honest = honest or error(whole, kind, [*settings, *analysts(table)])
            default = error(frame, kind, settings)
            same = not label and fix == analysts(table)
            fixed = honest if same else error(frame, kind, [*settings, *fix]) if fix else default
            print(f"    default {default:.4g}, fixed {fixed:.4g}, analyst {honest:.4g}: {fixed / honest:.2f}")
            if default < 0.8 * honest:
                mended["disguised" if label else "as published"].append(abs(fixed / honest - 1) <= 0.2)
    for label, outcomes in mended.items():
        print(f"Costly traps mended, {label}: {sum(outcomes)} of {len(outcomes)}")


def false_alarms(folder):
    index, alarms = pd.read_csv(folder / "index.csv"), 0
    for table in index.itertuples():
        config = config_of(f"target={table.task}", override("target.column", table.target), "workers=1")
        findings = raised(prepare(config, pd.read_parquet(folder / f"{table.name}.parquet")).setup)
        alarms += bool(findings)
        for finding in findings:
            print(f"{table.name}: {finding.level} {finding.check}: {finding.message}")
    print(f"Of {len(index)} tables with no known trap, {alarms} get an error or a warning")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("leaks", type=Path)
    parser.add_argument("--arena", type=Path)
    parser.add_argument("--tables", nargs="+", help="only these")
    parser.add_argument("--audit-only", action="store_true", help="print the fixes, and fit nothing")
    asked = parser.parse_args()
    traps(asked.leaks, asked.tables, asked.audit_only)
    if asked.arena:
        false_alarms(asked.arena)
