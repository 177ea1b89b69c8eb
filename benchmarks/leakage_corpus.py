"""What the audit says of the corpus, and whether its fix is right the first time.

python benchmarks/leakage_corpus.py [leaks groups clean] [PART_OF_A_TABLE'S_NAME ...]

The fix is the one that the run prints as its next step. It is right if it leaves no error and drops no honest
column. A group must be named under its own name and under a meaningless one. A clean table has its leaks
dropped and its roles declared. The audit's rules were chosen with all these tables in view.
"""

import sys
import time
from functools import cache

from corpus import tables

from basefit.audit.run import audit
from basefit.config.compose import Request, plan
from basefit.config.words import merge_overrides
from basefit.runs.prepare import prepare


@cache
def config_of(*overrides):
    return plan(Request(overrides)).jobs[0].config


def setup_of(table, frame, *overrides):
    return prepare(config_of(*table.overrides, *overrides), frame).setup


def raised(setup):
    return [finding for finding in audit(setup).findings if finding.level != "info"]


def show(table, right, findings, remark=""):
    print(f"{'right' if right else 'WRONG'} {table.name} {remark}")
    for finding in findings:
        print(f"    {finding.level} {finding.check} {list(finding.columns)[:8]}: {finding.message}")


def leaks(chosen):
    """A leak is named; the printed fix leaves no error, and drops only `leaks` and `maybe`."""
    results, whole = [], 0
    for table in (table for table in chosen if table.leaks):
        frame = table.frame(leaks=True)
        found = [f for f in raised(setup_of(table, frame, *table.roles)) if f.check in LEAKS and f.fix]
        fix = merge_overrides((), [word for finding in found for word in finding.fix])
        dropped = config_of(*table.overrides, *fix).dataset.drop
        after = raised(setup_of(table, frame, *table.roles, *fix))
        errors = [finding for finding in after if finding.level == "error"]
        honest, left = set(dropped) - {*table.leaks, *table.maybe}, set(table.leaks) - set(dropped)
        results.append(len(left) < len(table.leaks) and not errors and not honest)
        whole += not left
        show(table, results[-1], found + errors, f"honest gone: {sorted(honest)}, left: {sorted(left)[:8]}")
    print(f"Right the first time: {sum(results)} of {len(results)}; every listed leak is gone in {whole}")


def groups(chosen):
    """The group is named as a group, under its own name and under one that says nothing."""
    results = {"as named": [], "renamed": []}
    for table in (table for table in chosen if table.group):
        for label, name in zip(results, (table.group, "v0"), strict=True):
            frame = table.frame().rename(columns={table.group: name})
            found = [f for f in raised(setup_of(table, frame)) if f.check == "undeclared_group"]
            results[label].append(any(name in finding.columns for finding in found))
            show(table, results[label][-1], found, label)
    print("Groups named:", ", ".join(f"{sum(r)} of {len(r)} {label}" for label, r in results.items()))


def clean(chosen):
    """With `leaks` dropped and roles declared, a finding that is not about a `maybe` is a false alarm."""
    levels, seconds = [], 0.0
    for table in chosen:
        setup = setup_of(table, table.frame(), *table.roles)
        start = time.process_time()
        found = [f for f in raised(setup) if not f.columns or set(f.columns) - set(table.maybe)]
        seconds += time.process_time() - start
        levels.append({finding.level for finding in found})
        if found:
            show(table, False, found)
    errors, warnings = (sum(level in found for found in levels) for level in ("error", "warning"))
    print(
        f"Of {len(levels)} clean tables, {errors} have an error, {warnings} a warning ({seconds:.0f} CPU s)"
    )


LEAKS = ("target_leak", "suspicious_feature", "future_feature")

if __name__ == "__main__":
    parts = {part.__name__: part for part in (leaks, groups, clean)}
    chosen = tables([word for word in sys.argv[1:] if word not in parts])
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        print(f"\n## {name}")
        parts[name](chosen)
