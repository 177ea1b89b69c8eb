"""How often the verdict of a standard and of a quick run is right, on real tables.

    python benchmarks/diagnosis.py ARENA [--half chosen|held] [--cache FOLDER] [--misses]

A tree, neighbours and a booster each go from too simple to too rich, on 3,000 rows of a table. The truth is
each setting's error on up to 10,000 other rows, by scikit-learn, and uses no fold and no part of the rule. A
setting overfits where a simpler one of its model leaves a tenth less error, and underfits where a richer one
does. It is sound where no setting of any model leaves 3% less. The rest are not counted.

The tables are those of ARENA, and those of the corpus with 4,500 rows and no time. The rule was chosen on
every second one, and the others were held back.
"""

import argparse
import itertools
import pickle
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import corpus
import numpy as np
import pandas as pd
from sklearn import metrics

from basefit.config.compose import Request, plan
from basefit.data.schema import inputs_for
from basefit.diagnosis.references import references_for
from basefit.diagnosis.verdict import diagnose
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.fold_fit import fit_request
from basefit.models.fit import fit_members
from basefit.runs.dry_run import DryRun
from basefit.runs.prepare import prepare
from basefit.runs.session import Session

ROWS, MAX_OTHER_ROWS, MIN_TABLE_ROWS = 3_000, 10_000, 4_500
FAULT, SOUND = 0.1, 0.03
LADDERS = (
    (*(f"tree max_depth={depth}" for depth in (1, 3, 5, 8)), "tree"),
    tuple(f"knn n_neighbors={k}" for k in (600, 100, 20, 5, 1)),
    (
        "lightgbm n_estimators=5 num_leaves=2",
        "lightgbm n_estimators=20 num_leaves=4",
        "lightgbm",
        "lightgbm n_estimators=120 num_leaves=63 learning_rate=0.5 min_child_samples=2",
    ),
    ("linear",),
)


@dataclass(frozen=True)
class Table:
    name: str
    overrides: tuple[str, ...]
    rows: pd.DataFrame
    others: pd.DataFrame
    session: Session

    def command(self, setting, *more):
        name, *params = setting.split()
        words = [f"model={name}", *(f"model.params.{param}" for param in params)]
        if name == "lightgbm" and params:
            words += ["model.early_stopping=false", "model.generate_features=false"]
        job = plan(Request((*self.overrides, "workers=1", *words, *more))).jobs[0]
        return DryRun(job, prepare(job.config, session=self.session), self.session)


def table_of(name, frame, target, task, group=""):
    frame = frame.sample(frac=1, random_state=0)
    inside = np.arange(len(frame)) < ROWS
    if group:
        codes = pd.factorize(frame[group])[0]
        inside = codes <= np.sort(codes)[ROWS]
    overrides = (f"target={task}", f"target.column={target}", *[f"dataset.group={group}"] * bool(group))
    rows = frame[inside].reset_index(drop=True)
    return Table(name.rpartition("/")[2], overrides, rows, frame[~inside][:MAX_OTHER_ROWS], Session(rows))


def tables(arena):
    for listed in pd.read_csv(arena / "index.csv").itertuples():
        frame = pd.read_parquet(arena / f"{listed.name}.parquet")
        yield table_of(listed.name, frame, listed.target, listed.task)
    for listed in corpus.tables():
        if len(frame := listed.frame()) >= MIN_TABLE_ROWS and not listed.time:
            yield table_of(listed.name, frame, listed.target, listed.task, listed.group)


def error_on_others(table, setup):
    """1 − AUC, log loss or RMSE of one fit to the run's rows."""
    head = setup.task.heads[0]
    (model,) = fit_members(fit_request(setup, setup.config.model, head, head.samples, 1))
    truth = table.others[head.outcome.column]
    rows = table.others.drop(columns=truth.name)
    # A stray word among numbers is a blank, as it is in the run.
    numbers = rows.select_dtypes(exclude="number").columns.intersection(
        head.samples.X.select_dtypes("number").columns
    )
    rows = rows.assign(
        **{name: pd.to_numeric(rows[name].astype(object), errors="coerce").astype(float) for name in numbers}
    )
    (inputs,), _ = inputs_for(setup.task.schema, rows)
    predicted = model.predict(inputs)
    if not head.outcome.has_classes:
        return metrics.root_mean_squared_error(truth, predicted)
    codes = pd.Index(map(str, head.outcome.classes)).get_indexer(truth.astype(str).str.removesuffix(".0"))
    assert codes.min() >= 0
    if head.outcome.is_binary:
        return 1 - metrics.roc_auc_score(codes, predicted[:, 1])
    return metrics.log_loss(codes, predicted, labels=range(predicted.shape[1]))


def fitted(table, setting):
    """The setting's cross-validation, and its error on the other rows."""
    setup = table.command(setting).prepared.setup
    return cross_validate(setup), error_on_others(table, setup)


def cached(folder, name, compute):
    if folder is None:
        return compute()
    if not (path := folder / name).exists():
        folder.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def fits_of(table, cache):
    settings = ("dummy", *(setting for ladder in LADDERS for setting in ladder))
    return {one: cached(cache, f"{table.name} {one}", partial(fitted, table, one)) for one in settings}


def truths(errors):
    for ladder in LADDERS:
        best = min(ladder, key=errors.get)
        for setting in ladder:
            if errors[best] <= (1 - FAULT) * errors[setting]:
                yield setting, "overfit" if ladder.index(best) < ladder.index(setting) else "underfit"
            elif min(errors.values()) > (1 - SOUND) * errors[setting]:
                yield setting, "good"


def verdict_of(command, cv, references=None):
    setup = command.prepared.setup
    return diagnose(setup, cv, references or references_for(setup, cv, command), command).verdict


def judge(table, cache):
    fits = fits_of(table, cache)
    errors = {setting: error for setting, (_, error) in fits.items()}
    references = {name: fits[name][0] for name in ("dummy", "linear", "lightgbm")}
    for setting, truth in truths(errors):
        cv = fits[setting][0]
        yield {
            "table": table.name,
            "setting": setting,
            "truth": truth,
            "standard": verdict_of(table.command(setting), cv, references),
            "quick": verdict_of(table.command(setting, "evaluation=quick"), cv),
        }


def report(cases):
    print(
        "| Tables | Settings | Run | Right | `both` | `inconclusive` | Wrong | Right: median, worst table |"
    )
    for (half, sound), part in cases.groupby(["half", cases.truth == "good"]):
        for level in ("standard", "quick"):
            right, unsure = part[level] == part.truth, part[level] == "inconclusive"
            both = (part[level] == "both") & (not sound)
            counts = " | ".join(str(flags.sum()) for flags in (right, both, unsure, ~(right | both | unsure)))
            by_table = right.groupby(part.table).mean()
            print(
                f"| {half} | {len(part)} {'sound' if sound else 'faulty'} | {level} | {counts} | "
                f"{by_table.median():.0%}, {by_table.min():.0%} |"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("arena", type=Path)
    parser.add_argument("--half", choices=("chosen", "held"), help="only these tables")
    parser.add_argument(
        "--cache", type=Path, help="keeps the fits between calls; empty it when models change"
    )
    parser.add_argument("--misses", action="store_true", help="list the verdicts that are not right")
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    cases = pd.DataFrame(
        case | {"half": half}
        for table, half in zip(tables(asked.arena), itertools.cycle(("chosen", "held")))
        if asked.half in (None, half)
        for case in judge(table, asked.cache)
    )
    for half, names in cases.groupby("half").table:
        print(f"{half}: {', '.join(names.unique())}")
    report(cases)
    if asked.misses:
        print(cases.query("standard != truth or quick != truth").to_string())


if __name__ == "__main__":
    main()
