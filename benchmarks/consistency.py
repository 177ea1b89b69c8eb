"""Whether a screen ever disagrees with itself, and how a weak signal is told from none.

    python benchmarks/consistency.py [--every N] [screens signal]

`screens` gives each table of the corpus, with its leaks left in, a quick sweep of six models, and a standard
run of one of them in turn, whose test set is then opened. `in_run` and `in_ranking` state what must never
occur. They read only what a user gets: the screen, `result.json` and `compare --json`.

`signal` runs a full tree and a line on generated tables of 400 rows and ten columns, one of which has the
given correlation with the target.
"""

import argparse
import io
import itertools
import json
import re
import tempfile
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd

import basefit
from basefit.cli.main import main as basefit_command

FAULTS = ("overfit", "underfit", "both")
MODELS = {
    "stump": {"model": "tree", "model.params.max_depth": 1},
    "linear": {"model": "linear"},
    "tree": {"model": "tree"},
    "small_tree": {"model": "tree", "model.params.max_depth": 4},
    "knn": {"model": "knn"},
    "wide_knn": {"model": "knn", "model.params.n_neighbors": 25},
}
RANGES = {"roc_auc": (0, 1), "log_loss": (0, np.inf), "rmse": (0, np.inf)}


def screen_of(*words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
        status = basefit_command(list(words))
    assert status == 0, errors.getvalue()
    return out.getvalue()


def in_run(result, screen):
    """The contradictions on one run's screen."""
    text, next_step = " ".join(screen.split()), screen.strip().splitlines()[-1]
    sign, val = 1 if result["greater_is_better"] else -1, result["scores"]["val"]
    facts, suggestions = result["diagnosis"], result.get("suggestions", [])
    margin = result["config"]["evaluation"]["margin"]
    if result["verdict"] == "good" and any(
        each["interval"][0] >= margin or each["gain"] >= 2 * margin for each in suggestions
    ):
        yield "good beside a sure gain above the margin"
    if re.search("(does|do) clearly better", text) and any(each["gain"] >= margin for each in suggestions):
        yield "nothing does clearly better, beside a gain above the margin"
    if " finalize " in next_step and any(found["level"] == "error" for found in result["findings"]):
        yield "finalize after an error"
    measured = {(f"model={name}",): score for name, score in facts["headroom"].items()}
    measured |= {tuple(tried["overrides"]): tried["val"] for tried in facts.get("tried", [])}
    advised = [facts["try_next"], *(each["overrides"] for each in suggestions)]
    for overrides in advised + [found["fix"] for found in result["findings"]]:
        score = measured.get(tuple(overrides), val)
        if overrides[:1] != ["model.calibrate=true"] and (score is None or sign * (score - val) < 0):
            yield "advice to use a model that measured worse"
    if re.search(r"[\[(]-?[\d.,e%-]+ to [\d.,e%-]+[\])]", text):
        yield "an interval without its level"
    low, high = RANGES[result["metric"]]
    if not all(low <= end <= high for end in result["interval"] or () if end is not None):
        yield "an interval outside the metric's range"


def in_ranking(table, screen):
    """The contradictions in one ranking, whose runs differ in their models or in their columns."""
    runs = sorted((run for run in table["runs"] if not run["errors"]), key=lambda run: run["rank"])
    used = {run["run"]: set(basefit.load(run["run"]).result["features"]["used"]) for run in runs}
    for upper, lower in itertools.combinations(runs, 2):
        if (
            upper["verdict"] in FAULTS
            and lower["verdict"] == "good"
            and used[upper["run"]] == used[lower["run"]]
        ):
            yield "verdicts that invert the ranking"
    ties = [run for run in runs if run["standing"] in ("best", "as_good")]
    if table["recommended"] in used and any(
        len(used[run["run"]]) < len(used[table["recommended"]]) for run in ties
    ):
        yield "a recommended run with more features than a tying one"
    if "Intervals are 95%" not in screen:
        yield "an interval without its level"
    low, high = RANGES[table["metric"]]
    for line in screen.replace(",", "").replace("+-", "±").splitlines():
        # The first ± of a line is the val score's, unless that is given by its ends.
        found = re.search(r"([\d.e-]+)±([\d.e-]+)", line.partition("[")[0])
        if (
            found
            and not low - 0.002
            <= float(found[1]) - float(found[2])
            <= float(found[1]) + float(found[2])
            <= high + 0.002
        ):
            yield "an interval outside the metric's range"


def contradictions(frame, overrides, standard):
    """Those of a quick sweep, of its runs, and of a standard run of one model. It writes to this folder."""
    frame.to_parquet("table.parquet")
    Path("experiments").mkdir(exist_ok=True)
    for name, settings in MODELS.items():
        Path(f"experiments/{name}.yaml").write_text(json.dumps(settings))
    words = ("dataset.path=table.parquet", *overrides)
    screen_of("run", "-m", *words, f"experiment={','.join(MODELS)}", "evaluation=quick")
    screen_of("run", *words, "experiment=linear", "evaluation=quick", f"dataset.without=[{_last_feature()}]")
    (table,) = json.loads(screen_of("compare", "--json"))["tables"]
    yield from in_ranking(table, screen_of("compare"))
    for run in table["runs"]:
        yield from in_run(basefit.load(run["run"]).result, screen_of("show", run["run"], "--full"))
    for command in (("run", *words, f"experiment={standard}"), ("test", "latest")):
        screen = screen_of(*command)
        yield from in_run(basefit.load().result, screen)


def _last_feature():
    return repr(list(basefit.load().result["features"]["used"])[-1])


def screens(every):
    import corpus

    found, chosen = Counter(), corpus.tables()[::every]
    for table, standard in zip(chosen, itertools.cycle(MODELS)):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            own = list(contradictions(table.frame(leaks=True), (*table.overrides, *table.roles), standard))
        print(table.name, *own, sep="; ", flush=True)
        found.update(own)
    print(f"{len(chosen)} tables: {dict(found) or 'no contradiction'}")


def signal(every):
    cases = []
    for strength, seed, model in itertools.product((0, 0.15, 0.25), range(0, 40, every), ("tree", "linear")):
        random = np.random.default_rng(seed)
        X = pd.DataFrame(random.normal(size=(400, 10))).add_prefix("x")
        y = strength * X.x0 + (1 - strength**2) ** 0.5 * random.normal(size=400)
        with tempfile.TemporaryDirectory() as outputs:
            words = (f"model={model}", "target.column=y", "splitter=kfold", "workers=1", f"outputs={outputs}")
            cases.append((strength, model, basefit.run(*words, data=X.assign(y=y)).verdict))
    strengths, models, verdicts = map(list, zip(*cases, strict=True))
    print(
        pd.crosstab([strengths, models], [verdicts], rownames=["correlation", "model"], colnames=["verdict"])
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["screens", "signal"])
    parser.add_argument("--every", type=int, default=1, help="take every Nth table")
    asked = parser.parse_args()
    for name in asked.parts:
        {"screens": screens, "signal": signal}[name](asked.every)


if __name__ == "__main__":
    main()
