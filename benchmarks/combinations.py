"""Settings drawn at random must finish or be refused before any fit, and what they print must be accepted.

python benchmarks/combinations.py [DRAWS [FIRST_SEED]]

Each draw picks a task, a splitter, a model, roles, a transform, a metric, a threshold, tuning and an
evaluation level, on a small generated table that may hold a leak, a group or a trend. The script prints each
draw that breaks one of these rules, and exits with 1 if any does:
- A run finishes, or is refused with status 2 before it has a folder.
- The next command of the summary, of `show --full` and of `compare` succeeds. So does the run with a fix, the
  advice, the tuned parameters or an override from a note added.
- An override that a refusal offers is not refused itself, and does not meet the same refusal.
"""

import io
import json
import random
import re
import shlex
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from basefit.cli.main import main as basefit
from basefit.config.compose import Request, plan
from basefit.errors import BasefitError
from basefit.runs.checks import prepare_and_check
from basefit.runs.session import Session

TASKS = {
    "binary": ["target.column=y"],
    "multiclass": ["target.column=y"],
    "regression": ["target.column=y"],
    "numbers": ["target=multioutput", "target.column=[y,z]"],
    "flags": ["target=multioutput", "target.column=[y,z]"],
    "forecast": ["target=forecast", "target.column=y"],
}
MODELS = {
    "dummy": [],
    "linear": [],
    "tree": [],
    "knn": [],
    "random_forest": ["model.params.n_estimators=4"],
    "extra_trees": ["model.params.n_estimators=4"],
    "lightgbm": ["model.params.n_estimators=8"],
    "xgboost": ["model.params.n_estimators=8"],
    "catboost": ["model.params.iterations=8", "model.params.depth=3"],
    "blend": ["model.members.lightgbm.params.n_estimators=4"],
    "custom": ["model.estimator=sklearn.svm.{svm}"],
}
SPLITTERS = ("auto", "holdout", "kfold", "repeated_kfold", "shuffle", "time_series", "predefined")
TRAPS = ("customer", "day")  # a group and a time, which the audit finds if they are not declared
# An override in a sentence: quoted for the shell, or up to the next space.
KEY = r"(?:dataset|target|splitter|model|evaluation|tuning)(?:\.[a-z_.]+)?="
OVERRIDE = re.compile(rf"""'{KEY}(?:[^']|'"'"')*'|(?<![\w.~]){KEY}\S*[^\s.,;:)]""")


@dataclass(frozen=True)
class Ran:
    status: int
    out: str
    err: str
    folders: set[Path]  # the run folders that it made


@dataclass
class Trial:
    overrides: list[str]
    status: int = 0
    followed: int = 0
    faults: list[str] = field(default_factory=list)


def table(task, rows, pick):
    """A signal, a column for each role, and by chance the faults that make basefit give advice."""
    normal = np.random.default_rng(pick.randrange(2**32)).normal
    shops, number = pick.choice([1, 3]), np.arange(rows)
    step, who = number // shops, number % pick.choice([4, rows // 5])
    frame = pd.DataFrame(normal(size=(rows, 2)).round(4), columns=["a", "b"])
    latent = pick.choice([0, 1, 3]) * (frame.a - frame.b**2 / 2) + normal(size=rows)
    latent += pick.choice([0, 0, 4]) * normal(size=rows)[who]
    latent += pick.choice([0, 0, 2]) * normal(size=rows).cumsum()[step]
    other, share = latent + normal(size=rows), pick.choice([0.5, 0.5, 0.9])
    if task in ("binary", "flags"):
        y, z = (np.where(values > values.quantile(share), "yes", "no") for values in (latent, other))
    elif task == "multiclass":
        y = z = np.array(["low", "mid", "top"])[np.digitize(latent, latent.quantile([0.4, share + 0.05]))]
    else:
        lowest = pick.choice([-3, 0, 1, 1])
        y, z = ((values - values.min() + lowest).round(3) for values in (latent, other))
    return frame.assign(
        key=[f"row-{n}" for n in number],
        customer=[f"c{n}" for n in who],
        day=(pd.Timestamp("2023-01-02") + pd.to_timedelta(step, "D")).strftime("%Y-%m-%d"),
        shop=[f"shop {n}" for n in number % shops],
        region=[pick.choice(["north", "south"]) for _ in number],
        mass=[pick.choice([0.5, 1, 2]) for _ in number],
        part=np.array(["train", "val", "test"])[np.digitize(step / step.max(), [0.6, 0.8])],
        y=y,
        **({"z": z} if task in ("numbers", "flags") else {}),
        **({"outcome": y} if pick.random() < 0.25 else {}),
    )


def draw(seed):
    """Write a table to the working directory, and give the overrides of a run on it."""
    pick = random.Random(seed)
    task, splitter, model = pick.choice(list(TASKS)), pick.choice(SPLITTERS), pick.choice(list(MODELS))
    classes, forecast = task in ("binary", "multiclass", "flags"), task == "forecast"
    if forecast and pick.random() < 0.6:
        splitter = pick.choice(["auto", "holdout", "time_series"])
    frame = table(task, pick.choice([30, 60, 150, 240]), pick)
    words = ["dataset.path=table.csv", *TASKS[task], f"splitter={splitter}", f"model={model}", "workers=1"]
    words += [word.format(svm="SVC" if classes else "SVR") for word in MODELS[model]]
    words += [f"splitter.folds={pick.choice([2, 3])}"]
    words += ["evaluation=" + pick.choice(["quick"] * 7 + ["standard"] * 9 + ["thorough", "final"])]

    def maybe(chance, *options):
        """Settings that do not suit the task are drawn too, but seldom."""
        chosen = pick.choice(options).split() if pick.random() < chance else []
        words.extend(chosen)
        return bool(chosen)

    if not maybe(0.95 if splitter == "predefined" else 0, "splitter.column=part"):
        frame = frame.drop(columns="part")
    timed = maybe(0.95 if forecast or splitter == "time_series" else 0.25, "dataset.time=day")
    maybe(0.1 if forecast else 0.25, "dataset.group=customer", "dataset.group=customer", "dataset.group=shop")
    maybe(0.25, "dataset.weight=mass")
    named = maybe(0.4, "dataset.id=key")
    segments = maybe(0.3, "dataset.segment=region", "dataset.segment=customer")
    maybe(0.5 if segments else 0.02, "model.per_segment=true")
    maybe(0.95 if forecast else 0.02, "dataset.series=[shop]")
    maybe(0.5 * forecast, "target.steps=2", "target.horizon=3", "target.delay=1 target.steps=3")
    maybe(0.5 * forecast, f"dataset.known_ahead=[a,{'outcome' if 'outcome' in frame else 'b'}]")
    maybe(0.1, "dataset.drop=[b]", "dataset.features=[a,customer,day]", "dataset.drop=[region,shop]")
    maybe(0.02 if classes else 0.3, "target.transform=log", "target.transform=log1p")
    maybe(0.15 if timed else 0.01, "splitter.gap=2")
    maybe(0.15, "splitter.test.size=0")
    maybe(0.15 if named else 0.01, "splitter.test.method=hash")
    maybe(0.1, "splitter.stratify=false", "splitter.stratify=[region]", "splitter.copies=free")
    metrics = ("accuracy", "f1", "log_loss", "roc_auc") if classes else ("mae", "r2", "mape")
    maybe(0.3, *(f"evaluation.metric={name}" for name in metrics))
    maybe(0.4 if task in ("binary", "flags") else 0.02, "evaluation.threshold=f1", "evaluation.threshold=0.3")
    maybe(0.15, "evaluation.predictor=refit")
    maybe(0.3 if model.endswith(("gbm", "boost")) else 0.02, "model.early_stopping=val", "model.seeds=2")
    maybe(0.2, "tuning=optuna tuning.trials=2", "tuning=optuna tuning.trials=2 tuning.nested=true")
    # Each column costs time, so most of those that no setting names are left out.
    idle = [
        name for name in ("key", "customer", "day", "shop", "region", "mass") if name not in " ".join(words)
    ]
    frame = frame.drop(columns=[name for name in idle if pick.random() < (0.3 if name in TRAPS else 0.8)])
    frame.tail(6).drop(columns="outcome", errors="ignore").to_csv("new.csv", index=False)
    maybe(0.1, "dataset.predict_path=new.csv")
    if maybe(0.15, "dataset.test_path=test.csv"):
        frame.tail(len(frame) // 5).to_csv("test.csv", index=False)
        frame = frame.head(-(len(frame) // 5))
    frame.to_csv("table.csv", index=False)
    return words


def call(*words):
    out, err, before = io.StringIO(), io.StringIO(), set(Path("outputs").glob("2*"))
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = basefit(words)
        except SystemExit as stop:
            status = stop.code
        except Exception:
            status = 1
            traceback.print_exc(limit=-3)
    return Ran(status, out.getvalue(), err.getvalue().strip(), set(Path("outputs").glob("2*")) - before)


def offered(text, own):
    """The overrides that a text offers outright: not those in force, nor those that hang on an `If`."""
    sentences = [s for s in re.split(r"(?<=\.)\s+(?=[A-Z])", text) if not s.startswith("If ")]
    found = [shlex.split(match)[0] for sentence in sentences for match in OVERRIDE.findall(sentence)]
    return [word for word in dict.fromkeys(found) if word not in own and not re.search("[A-Z]{4}", word)]


def rerun(words, own):
    """Start an offered run at the quick level. One that only adds slow work is checked, and not fitted."""
    if not set(words) - set(own) <= {"evaluation=standard", "evaluation=thorough", "tuning=optuna"}:
        trials = ["tuning.trials=1"] * ("tuning=optuna" in words)
        return call("run", *words, *trials, *["evaluation=quick"] * ("evaluation=final" not in words))
    try:
        prepare_and_check(plan(Request(tuple(words))).jobs[0].config, Session())
    except BasefitError as refusal:
        return Ran(2, "", f"basefit: {refusal}", set())
    return Ran(0, "", "", set())


def follow_refusal(trial, own, refusal):
    """A way out may meet another fault of the draw. It must not meet the same one, or be refused itself."""
    for word in offered(refusal.err, own):
        ran = rerun([*own, word], own)
        trial.followed += 1
        cause = re.split(r"(?<=\.)\s", ran.err)[0]
        another = ran.status == 2 and not ran.folders and ran.err != refusal.err and word not in cause
        if ran.status and not another:
            trial.faults.append(f"{refusal.err} But {word} gives {ran.status}: {ran.err}")


def follow_run(trial, own, ran):
    (folder,) = ran.folders
    result = json.loads((folder / "result.json").read_text())
    said = [*result["notes"], *result["table"]["notes"], *(f["message"] for f in result["findings"])]
    changes = [
        result["diagnosis"]["try_next"],
        result.get("tuning", {}).get("overrides"),
        *(finding["fix"] for finding in result["findings"]),
        *([word] for text in said for word in offered(text, own)),
    ]
    shown = [ran, call("show", str(folder), "--full"), call("compare")]
    trial.faults += [f"A view exits {view.status}: {view.err}" for view in shown if view.status]
    commands = [last_command(view) for view in shown if not view.status]
    commands += [["run", *own, *change] for change in changes if change]
    # The next step is often a change with the overrides that it replaces left out.
    distinct = {
        frozenset(dict(word.partition("=")[::2] for word in words).items()): words for words in commands
    }
    for words in distinct.values():
        follow(trial, words, own)


def follow(trial, words, own):

    words = ["table.csv" if word == "NEW_ROWS.csv" else word for word in words]
    ran = rerun(words[1:], own) if words[0] == "run" else call(*words)
    trial.followed += 1
    if ran.status:
        trial.faults.append(f"{shlex.join(w for w in words if w not in own)} gives {ran.status}: {ran.err}")
    elif words[0] == "test" and (after := last_command(ran))[0] == "predict":
        follow(trial, after, own)


def last_command(ran):
    return shlex.split(ran.out.rpartition("basefit ")[2])


def attempt(seed):
    """Draw a run in an empty folder, start it, and follow all that it offers."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        trial = Trial(own := draw(seed))
        ran = call("run", *own)
        trial.status = ran.status
        if ran.status == 0:
            follow_run(trial, own, ran)
        elif ran.status == 2 and not ran.folders:
            follow_refusal(trial, own, ran)
        else:
            trial.faults.append(f"It exits {ran.status} once it has begun: {ran.err}")
    return trial


def main(draws=300, first=0):
    counts = Counter()
    for seed in range(first, first + draws):
        trial = attempt(seed)
        counts.update(
            finished=trial.status == 0,
            refused=trial.status == 2,
            followed=trial.followed,
            faulty=bool(trial.faults),
        )
        if trial.faults:
            print(f"{seed}: {shlex.join(trial.overrides)}", *trial.faults, sep="\n  ", flush=True)
        print(f"\r{seed - first + 1} of {draws}", end="", file=sys.stderr)
    print("\n" + ", ".join(f"{number} {name}" for name, number in counts.items()))
    sys.exit(bool(counts["faulty"]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
