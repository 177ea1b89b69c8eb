"""The tables that come with basefit: scikit-learn's real ones, and invented ones for the experiments."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from basefit.errors import BasefitError, suggest

REAL_TARGETS = {
    "iris": "species",
    "wine": "cultivar",
    "breast_cancer": "diagnosis",
    "diabetes": "progression",
    "digits": "digit",
}
Generator = np.random.Generator


def bundled_table(name: str) -> pd.DataFrame:
    """The table that `dataset.bundled` names. An invented one is the same each time."""
    if name in REAL_TARGETS:
        return _real(name)
    if name not in INVENTED:
        raise BasefitError(
            f"dataset.bundled={name} is no bundled table. {suggest(name, [*REAL_TARGETS, *INVENTED])}"
        )
    return INVENTED[name](np.random.default_rng(0)).round(4)


def _real(name: str) -> pd.DataFrame:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")(
        as_frame=True, **({"scaled": False} if name == "diabetes" else {})
    )
    target = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    return bunch.data.assign(**{REAL_TARGETS[name]: target})


def _normal(rng: Generator, rows: int, columns: int) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(rows, columns)), columns=[f"x{at + 1}" for at in range(columns)])


def _parabola(rng: Generator) -> pd.DataFrame:
    x = rng.uniform(-3, 3, 1000)
    return pd.DataFrame({"x": x, "y": x**2 + rng.normal(0, 0.5, len(x))})


def _noisy(rng: Generator) -> pd.DataFrame:
    X = _normal(rng, 2000, 5)
    return X.assign(y=2 * X.x1 + X.x2 + rng.normal(0, 1.5, len(X)))


def _missing_feature(rng: Generator) -> pd.DataFrame:
    X = _normal(rng, 2000, 3)
    return X.assign(y=X.sum(axis=1)).drop(columns="x3")


def _noise(rng: Generator) -> pd.DataFrame:
    return _normal(rng, 1000, 10).assign(y=rng.integers(0, 2, 1000))


def _preferences(rng: Generator) -> pd.DataFrame:
    age = rng.integers(18, 80, 400)
    taste = age / 20 + rng.normal(0, 0.6, len(age))
    scores = {f"Preference {n}": taste + n + rng.normal(0, 0.3, len(age)) for n in (1, 2)}
    return pd.DataFrame({"user": [f"u{at:03}" for at in range(len(age))], "age": age, **scores})


def _shop_sales(rng: Generator) -> pd.DataFrame:
    days, shops = pd.date_range("2022-01-03", periods=728), []
    for shop, size in {"harbour": 120, "market": 200, "station": 320}.items():
        promotion = (rng.random(len(days)) < 0.2).astype(int)
        rhythm = 0.3 * (days.day_of_week >= 5) + 0.2 * np.sin(2 * np.pi * days.day_of_year / 365)
        sales = rng.poisson(size * (1 + rhythm + 0.4 * promotion))
        shops.append(pd.DataFrame({"date": days, "shop": shop, "promotion": promotion, "sales": sales}))
    return pd.concat(shops).sort_values("date", kind="stable")


def _customers(rng: Generator, rows: int = 1500, first: int = 0) -> pd.DataFrame:
    region = rng.choice(["north", "south", "islands"], rows, p=[0.55, 0.35, 0.1])
    months, complaints = rng.integers(1, 72, rows), rng.poisson(1, rows)
    fee = rng.uniform(10, 90, rows).round(2)
    odds = np.exp(0.8 * complaints - months / 20 + np.where(region == "south", -1, 1) * (fee - 50) / 25)
    return pd.DataFrame(
        {
            "customer_id": [f"{first + at:05}" for at in range(rows)],
            "region": region,
            "months": months,
            "complaints": complaints,
            "fee": fee,
            "churned": np.where(rng.random(rows) < odds / (1 + odds), "yes", "no"),
            "spend": (fee * 3 + months + rng.normal(0, 40, rows) + 150).round(2),
            "visits": rng.poisson(2 + months / 4),
        }
    )


def _customers_new(rng: Generator) -> pd.DataFrame:
    return _customers(rng.spawn(1)[0], 300, first=1500).drop(columns=["churned", "spend", "visits"])


INVENTED: dict[str, Callable[[Generator], pd.DataFrame]] = {
    "parabola": _parabola,
    "noisy": _noisy,
    "missing_feature": _missing_feature,
    "noise": _noise,
    "preferences": _preferences,
    "shop_sales": _shop_sales,
    "customers": _customers,
    "customers_new": _customers_new,
}
