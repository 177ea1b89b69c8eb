"""The leaks that benchmarks/leakage.py plants. Each returns the changed table and what must be named."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

LEAK = ("target_leak", "suspicious_feature")


@dataclass
class Planted:
    frame: pd.DataFrame
    columns: tuple  # all must be named
    checks: tuple = LEAK
    overrides: tuple = ()
    new_rows: pd.DataFrame | None = None


def added(make):
    """A plant that adds columns computed from the target (numbers, or class codes from 0)."""

    def plant(frame, target, y, random):
        columns = make(y, random)
        columns = [columns] if np.ndim(columns[0]) == 0 else columns
        named = {f"extra_{letter}": values for letter, values in zip("abcde", columns, strict=False)}
        return Planted(frame.assign(**named), tuple(named))

    return plant


def noisy(y, random, size):
    return y + random.normal(0, size * y.std(), len(y))


def blanked(values, rows):
    return np.where(rows, np.nan, values)


def flipped(y, random, share):
    return np.where(random.random(len(y)) < share, (y + 1) % (y.max() + 1), y)


def parts(y, random, number, fee=0.0):
    others = [random.normal(0, y.std(), len(y)) + y / number for _ in range(number - 1)]
    return [*others, y - sum(others) - fee * y.std() * random.integers(0, 3, len(y))]


def factors(y, random, power):
    factor = random.lognormal(0, 0.6, len(y))
    return [factor, y / factor**power]


def difference(y, random):
    start = random.normal(0, 20 * y.std(), len(y))
    return [start, start + y]


def lookup(y, random):
    key = random.integers(0, y.max() + 1, len(y))
    return [[f"k{code}" for code in codes] for codes in (key, (y + key) % (y.max() + 1))]


def both_above(y, random):
    quadrant = np.where(y == 1, 3, random.integers(0, 3, len(y)))
    return [quadrant % 2 + random.random(len(y)), quadrant // 2 + random.random(len(y))]


def one_exceeds(y, random):
    low, high = np.sort(random.normal(size=(2, len(y))), axis=0)
    return [np.where(y == 1, high, low), np.where(y == 1, low, high)]


def sentences(endings, random):
    words = ["".join(random.choice(list("aeioulmnrst"), 6)) for _ in range(300)]
    return [" ".join([*random.choice(words, 9), ending]) for ending in endings]


def sorted_id(frame, target, y, random):
    frame = frame.iloc[np.argsort(y, kind="stable")]
    return Planted(frame.assign(record_id=np.arange(len(y)) + 1000), ("record_id",))


def shared_target(frame, target, unit, share, random):
    """The table with this share of its target set by each row's unit, which no feature explains."""
    own = frame[target].to_numpy()
    units = random.permutation(own)[unit]
    if frame[target].nunique() > 8:
        return frame.assign(**{target: (1 - share) ** 0.5 * own + share**0.5 * units})
    return frame.assign(**{target: np.where(random.random(len(own)) < share**0.5, units, own)})


def entities(frame, target, y, random, size, share, name):
    """Entities whose rows have like targets and share two traits."""
    entity = random.permutation(len(y)) // size
    traits = random.normal(size=(2, len(y)))[:, entity]
    frame = shared_target(frame, target, entity, share, random)
    frame = frame.assign(**{name: [f"e{code}" for code in entity]}, trait_a=traits[0], trait_b=traits[1])
    return Planted(frame, (name,), ("undeclared_group",))


def drift(frame, target, y, random, share):
    """Dates along which the target's level changes 25 times."""
    frame = shared_target(frame, target, np.arange(len(y)) * 25 // len(y), share, random)
    dates = pd.date_range("2015-01-01", periods=len(y), freq="D").strftime("%Y-%m-%d")
    return Planted(frame.assign(seen=dates), ("seen",), ("undeclared_time",))


def future(frame, target, y, random, lag, noise=0.0, forecast=False):
    dates = pd.date_range("2015-01-01", periods=len(y), freq="D").strftime("%Y-%m-%d")
    frame = frame.assign(seen=dates, extra_a=pd.Series(noisy(y, random, noise)).shift(lag).to_numpy())
    overrides = ("dataset.time=seen",)
    if forecast:
        frame = frame[["seen", target, "extra_a"]]
        overrides += ("target=forecast", "target.horizon=3", "dataset.known_ahead=[extra_a]")
    return Planted(frame, ("extra_a",), ("future_feature",), overrides)


def at_prediction(frame, target, y, random, change, check="unavailable_feature"):
    frame = frame.assign(extra_a=random.normal(size=len(y)))
    cut = min(300, len(y) // 3)
    return Planted(frame[cut:], ("extra_a",), (check,), new_rows=change(frame[:cut].drop(columns=target)))


def moved_val(frame, target, y, random, by):
    val = random.random(len(y)) < 0.3
    frame = frame.assign(extra_a=random.normal(size=len(y)) + by * val, part=np.where(val, "val", "train"))
    overrides = ("splitter=predefined", "splitter.column=part", "splitter.copies=free")
    return Planted(frame, ("extra_a",), ("shift",), overrides)


ANY = {
    "sorted identifier": sorted_id,
    "entity of 5 rows": partial(entities, size=5, share=0.8, name="owner_id"),
    "entity of 10 rows, looser, no hint in its name": partial(entities, size=10, share=0.5, name="origin"),
    "drift, strong": partial(drift, share=0.8),
    "drift, weaker": partial(drift, share=0.5),
    "next value": partial(future, lag=-1),
    "absent at prediction": partial(at_prediction, change=lambda rows: rows.drop(columns="extra_a")),
    "empty at prediction": partial(at_prediction, change=lambda rows: rows.assign(extra_a=np.nan)),
    "constant at prediction": partial(at_prediction, change=lambda rows: rows.assign(extra_a=0.0)),
    "predict rows moved 1.5 sd": partial(
        at_prediction, change=lambda rows: rows.assign(extra_a=rows.extra_a + 1.5), check="shift"
    ),
    "val rows moved 2 sd": partial(moved_val, by=2),
}
NUMBERS = {
    "copy with 30% blanks": added(lambda y, r: blanked(y, r.random(len(y)) < 0.3)),
    "monotone function": added(lambda y, r: -np.log1p(y - y.min()) * 1.7),
    "noise 2%": added(partial(noisy, size=0.02)),
    "noise 15%": added(partial(noisy, size=0.15)),
    "rescaled, noise 10%": added(lambda y, r: 7 * noisy(y, r, 0.1) + 3),
    "two leaks": added(lambda y, r: [y * 2.5, noisy(y, r, 0.05)]),
    "bands": added(lambda y, r: [f"b{code}" for code in np.digitize(y, np.quantile(y, [0.3, 0.7]))]),
    "sum of 2": added(partial(parts, number=2)),
    "sum of 5": added(partial(parts, number=5)),
    "sum of 3 and a fee": added(partial(parts, number=3, fee=0.1)),
    "difference": added(difference),
    "product": added(partial(factors, power=1)),
    "ratio": added(partial(factors, power=-1)),
    "number in text": added(lambda y, r: sentences([f"{value:.6f}" for value in y], r)),
    "value 5 steps later, noise 5%": partial(future, lag=-5, noise=0.05),
    "lag 1 at horizon 3": partial(future, lag=1, forecast=True),
}
CLASSES = {
    "recoding": added(lambda y, r: [f"code{7 * code % 11}" for code in y]),
    "1% of labels wrong": added(partial(flipped, share=0.01)),
    "3% of labels wrong": added(partial(flipped, share=0.03)),
    "label with noise 10%": added(partial(noisy, size=0.1)),
    "threshold": added(lambda y, r: np.exp(y + r.random(len(y)))),
    "two leaks": added(lambda y, r: [10 - y, y + r.random(len(y))]),
    "filled in for 40% of a class": added(
        lambda y, r: blanked(r.normal(size=len(y)), (y != 1) | (r.random(len(y)) > 0.4))
    ),
    "lookup of two columns": added(lookup),
    "word in text": added(lambda y, r: sentences([f"outcome{'abcdefghijkl'[code]}" for code in y], r)),
}
BINARY = {
    "blank for a class": added(lambda y, r: blanked(r.normal(size=len(y)), y == 0)),
    "blank for a class, 2% wrong": added(
        lambda y, r: blanked(r.normal(size=len(y)), flipped(y, r, 0.02) == 0)
    ),
    "tree of two cuts": added(both_above),
    "one column exceeds another": added(one_exceeds),
}


def plants_for(task):
    return ANY | {"regression": NUMBERS, "multiclass": CLASSES, "binary": CLASSES | BINARY}[task]
