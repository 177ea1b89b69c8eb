"""Whether suggestions hold on rows that no run has seen, and whether noise gets any.

python benchmarks/advice.py [TABLE...]
python benchmarks/advice.py --noise

A default run is made on about 70% of each corpus table. It is made again with each suggestion, and the first
suggestion is scored on the other rows. A table with no suggestion keeps its error. The rule was tuned on the
first 32 tables. `--noise` shuffles the target of every second table.
"""

import argparse
import tempfile
import warnings

import numpy as np
import pandas as pd
from corpus import ratios, tables

import basefit


def run(table, rows, outputs, *changes):
    return basefit.run(*table.overrides, "splitter.test.size=0", f"outputs={outputs}", *changes, data=rows)


def error_of(result, score):
    return 1 - score if result["greater_is_better"] else score


def follow(table, outputs):
    train, held = table.train_and_held_out()
    default = run(table, train, outputs)
    result, ratio, kept = default.result, 1.0, []
    for place, suggestion in enumerate(result["suggestions"]):
        changed = run(table, train, outputs, *suggestion["overrides"], "evaluation=quick")
        kept.append(np.isclose(changed.result["scores"]["val"], suggestion["val"], rtol=1e-9, atol=0))
        ratio = ratio if place else table.error(changed, held) / table.error(default, held)
    best = min(error_of(result, score) for score in result["diagnosis"]["headroom"].values())
    return {
        "verdict": result["verdict"],
        "first": " ".join(result["suggestions"][0]["overrides"]) if kept else "",
        "ratio": ratio,
        "suggested": len(kept),
        "kept": sum(kept),
        "trails": best <= 0.9 * error_of(result, result["scores"]["val"]),
    }


def on_real_tables(names, outputs):
    found = {}
    for table in tables(names):
        found[table.name] = own = follow(table, outputs)
        print(f"{table.name:28} {own['verdict']:13} {own['ratio']:.3f} {own['first']}", flush=True)
    found = pd.DataFrame(found).T.infer_objects()
    advised = found[found.suggested > 0]
    print(f"Verdicts: {found.verdict.value_counts().to_dict()}")
    print(f"Suggestions whose overrides give their val: {found.kept.sum()} of {found.suggested.sum()}")
    print(f"The first lowers the held-out error on {(advised.ratio < 1).sum()} of {len(advised)} tables")
    print(f"Held-out error over the default's, on all {len(found)}: {ratios(found.ratio)}")
    missed = found.trails & (found.verdict == "good") & (found.suggested == 0)
    print(f"good with no suggestion, though a reference has 10% less error: {missed.sum()}")


def on_noise(names, outputs):
    """Real features beside a shuffled target."""
    advised = []
    for seed, table in enumerate(tables(names)):
        rows = table.frame()
        rows = rows.assign(**{table.target: np.random.default_rng(seed).permutation(rows[table.target])})
        result = run(table, rows.sample(min(len(rows), 2000), random_state=seed), outputs).result
        advised.append(bool(result["suggestions"]))
        print(f"{table.name:28} {result['verdict']:13} {'advised' * advised[-1]}", flush=True)
    print(f"Tables of noise with a suggestion: {sum(advised)} of {len(advised)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="part of a name in corpus.csv")
    parser.add_argument("--noise", action="store_true", help="shuffle each table's target")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as outputs, warnings.catch_warnings(action="ignore"):
        (on_noise if asked.noise else on_real_tables)(asked.tables, outputs)


if __name__ == "__main__":
    main()
