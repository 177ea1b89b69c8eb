"""How often the verdict is right, and how often its suggestion helps.

    python benchmarks/diagnosis.py [--set tuning] [--every N] [--cache FOLDER] [--misses]

The answer to a case comes from its generator and from a fresh sample.
It uses no fold and no part of the rule.

A model is `good` if no other would shed 7% of its error on 10,000 fresh rows. Otherwise it overfits or
underfits, by how much of that error it already has on its train rows. A case is clear if it lies away from
every boundary between verdicts. The rule was tuned on the generators of `--set tuning`. For comparison, "the
gap alone" looks only at the model's own train and val scores.
"""

import argparse
import itertools
from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd
from generators import REPORTED, TUNING, Source, dry_run_for, predictions_on, setup_for, with_model

from basefit.diagnosis.verdict import diagnose
from basefit.evaluation.crossval import cross_validate
from basefit.evaluation.metrics import find_metric
from basefit.models.fit import fit_members
from basefit.models.fitted import Average
from basefit.models.request import FitRequest

FRESH_ROWS = 10_000
SIZES = (200, 500, 1000, 2000, 300, 1000, 5000, 500, 2000)
METRICS = {
    "regression": ("rmse", "r2", "mae"),
    "binary": ("roc_auc", "roc_auc", "brier"),
    "multiclass": ("log_loss", "accuracy", "log_loss"),
    "rare": ("roc_auc", "average_precision", "roc_auc"),
}
LIGHT = (
    "tree",
    "tree max_depth=1",
    "knn n_neighbors=1",
    "tree max_depth=2",
    "knn",
    "tree min_samples_leaf=20",
    "dummy",
    "knn n_neighbors=100",
    "linear STRONG_PENALTY",
)
HEAVY = (
    "random_forest",
    "lightgbm n_estimators=3",
    "extra_trees",
    "xgboost",
    "random_forest max_depth=2",
    "lightgbm learning_rate=0.5 n_estimators=150 min_child_samples=2 UNSTOPPED",
    "catboost iterations=150 depth=4",
)
# What a table allows is the best fresh score of these and of the models under test.
PANEL = ("linear", "lightgbm", "extra_trees min_samples_leaf=3", "knn n_neighbors=15")
VERDICTS = ["good", "overfit", "underfit", "both", "no_signal", "inconclusive"]


@dataclass(frozen=True)
class Table:
    shape: str
    task: str
    noise: float
    rows: int
    metric: str
    seed: int

    def frame(self, fresh=False):
        source = Source((TUNING | REPORTED)[self.shape], self.task, self.noise)
        return source.draw(FRESH_ROWS if fresh else self.rows, [self.seed, fresh])

    def setup(self):
        return setup_for(self.frame(), f"evaluation.metric={self.metric}")

    def overrides(self, model):
        name, *params = model.split()
        words = {
            "UNSTOPPED": "model.early_stopping=false",
            "STRONG_PENALTY": f"model.params.alpha={5 * self.rows}"
            if self.task == "regression"
            else f"model.params.C={0.3 / self.rows}",
        }
        return (f"model={name}", *(words.get(param, f"model.params.{param}") for param in params))


def tables(shapes, each, first_seed):
    """Every shape meets every task. Sizes, noise, metrics and models rotate, and two tables are large."""
    light, heavy = itertools.cycle(LIGHT), itertools.cycle(HEAVY)
    for number, (shape, turn) in enumerate(itertools.product(shapes, range(each))):
        task = list(METRICS)[turn % 4]
        random = np.random.default_rng(first_seed + number)
        noise, metric = float(random.choice([0.2, 0.5, 1.0, 1.5])), str(random.choice(METRICS[task]))
        large = number in (each + 1, 2 * each)
        rows = 20_000 if large else SIZES[number % len(SIZES)]
        models = [
            "linear",
            "lightgbm",
            *itertools.islice(light, 5),
            *itertools.islice(heavy, 0 if large else 1),
        ]
        yield Table(shape, task, noise, rows, metric, first_seed + number), models


def folds_of(table, overrides, setup):
    return cross_validate(with_model(setup, *overrides))


def scores_of(table, overrides, setup):
    """The train and fresh scores of one fit to the whole table."""
    head, spec = setup.task.heads[0], with_model(setup, *overrides).config.model
    statistic = find_metric(table.metric, head.outcome).statistic
    model = Average.of(fit_members(FitRequest(spec, head.outcome, head.samples, 0, statistic)))
    return [setup.metric.score(predictions_on(setup, model, table.frame(fresh))) for fresh in (False, True)]


def answer(table, train, fresh, attainable):
    """From skills: the right verdict, and whether the case is clear of every boundary.

    The error that the model could shed has two parts: what it fails to fit on its own rows, and its gap.
    """
    if (TUNING | REPORTED)[table.shape].function is None:
        return "no_signal", True
    power = 0.5 if table.metric in ("r2", "brier") else 1
    on_train, on_fresh, least = (max(1 - skill, 1e-9) ** power for skill in (train, fresh, attainable))
    shortfall, learnable = 1 - least / on_fresh, attainable >= 0.12
    if shortfall < 0.07:
        return "good", learnable and shortfall <= 0.02
    clear, unfitted = learnable and shortfall >= 0.15, (on_train - least) / (on_fresh - least)
    if unfitted < 0.25:
        return "overfit", clear and unfitted <= 0
    return (
        ("underfit", clear and unfitted >= 0.85)
        if unfitted > 0.7
        else ("both", clear and 0.35 <= unfitted <= 0.6)
    )


def gap_only(train, val):
    """The textbook rule on the same skill scale, with a cut for no signal too."""
    if val < 0.02 and train - val < 0.1:
        return "no_signal"
    return "overfit" if train - val >= 0.1 else "underfit" if train < 0.3 else "good"


def judge(table, models, folds, scores):
    setup = table.setup()
    metric, named = setup.metric, {model: table.overrides(model) for model in (*models, *PANEL, "dummy")}
    references = {name: folds(table, named[name], setup) for name in ("dummy", "linear", "lightgbm")}

    def skill(score, dummy):
        return (np.asarray(score) - dummy) / (metric.perfect - np.asarray(dummy))

    def fresh_skills(overrides):
        return skill(scores(table, overrides, setup), scores(table, named["dummy"], setup))

    attainable = max(fresh_skills(overrides)[1] for overrides in named.values())
    for model in models:
        cv = references.get(model) or folds(table, named[model], setup)
        command = dry_run_for(table.frame(), f"evaluation.metric={table.metric}", *named[model])
        found = diagnose(command.prepared.setup, cv, references, command)
        train, fresh = fresh_skills(named[model])
        truth, clear = answer(table, train, fresh, attainable)
        seen = skill(
            [np.nanmean(cv.train_scores(metric)), np.nanmean(cv.val_scores(metric))], found.headroom["dummy"]
        )
        faulty = found.verdict in ("overfit", "underfit", "both")
        yield vars(table) | {
            "model": model,
            "truth": truth,
            "clear": clear,
            "verdict": found.verdict,
            "advised": bool(found.suggestions),
            "gap_only": gap_only(*seen),
            "train": train,
            "fresh": fresh,
            "attainable": attainable,
            "try_next": " ".join(found.try_next),
            "gain": fresh_skills((*named[model], *found.try_next))[1] - fresh if faulty else np.nan,
        }


def share(flags):
    return f"{flags.sum()} of {len(flags)} ({flags.mean():.1%})"


def report(cases):
    cases["excused"] = (cases.verdict == "inconclusive") & (cases.rows < 1000)
    for title, part in (("Clear cases", cases[cases.clear]), ("All cases, borderline ones too", cases)):
        print(f"\n{title}: {len(part)}")
        confusion = {
            rule: pd.crosstab(part.truth, part[rule]).reindex(
                index=VERDICTS[:-1], columns=VERDICTS, fill_value=0
            )
            for rule in ("verdict", "gap_only")
        }
        print(pd.concat(confusion, axis=1).rename_axis(columns=[None, None]).to_string())
        counted = part[~part.excused]
        print("Right, leaving out `inconclusive` under 1,000 rows:", share(counted.verdict == counted.truth))
        print("Right, counting every `inconclusive` as wrong:", share(part.verdict == part.truth))
        print("Right by the gap alone:", share(part.gap_only == part.truth))
    print("\nno_signal on noise tables:", share(cases[cases.truth == "no_signal"].verdict == "no_signal"))
    print("A suggestion on noise tables:", share(cases[cases.truth == "no_signal"].advised))
    for verdicts in (["overfit", "underfit"], ["overfit"], ["underfit"], ["both"]):
        print(
            f"The suggestion helps after {' or '.join(verdicts)}:",
            share(cases[cases.verdict.isin(verdicts)].gain > 0),
        )
    turned = cases[cases.try_next.str.startswith("model.params") & cases.gain.notna()]
    print("Of those, a change of parameter helps:", share(turned.gain > 0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=("reported", "tuning"), default="reported")
    parser.add_argument("--cache", help="a folder that keeps fits between calls; empty it when models change")
    parser.add_argument("--every", type=int, default=1, help="take every Nth table")
    parser.add_argument("--misses", action="store_true", help="list wrong verdicts and useless suggestions")
    arguments = parser.parse_args()
    memory = joblib.Memory(arguments.cache, verbose=0)
    folds, scores = (memory.cache(function, ignore=["setup"]) for function in (folds_of, scores_of))
    chosen = tables(REPORTED, 8, 1000) if arguments.set == "reported" else tables(TUNING, 4, 0)
    chosen = itertools.islice(chosen, 0, None, arguments.every)
    cases = pd.DataFrame([case for table, models in chosen for case in judge(table, models, folds, scores)])
    report(cases)
    if arguments.misses:
        missed = cases[(cases.verdict != cases.truth) | (cases.gain <= 0)]
        print(missed.drop(columns=["seed", "gap_only", "excused"]).round(3).to_string())


if __name__ == "__main__":
    main()
