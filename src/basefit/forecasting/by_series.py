"""A forecast's errors by series, pooled over folds and steps."""

import numpy as np
import pandas as pd


def series_errors(val: pd.DataFrame, series: np.ndarray, values: str = "prediction") -> pd.DataFrame:
    """`size`, `mae`, `mase` and `wape` by series. `val` has the columns of `oof.parquet`."""
    weight = val["weight"] if "weight" in val else pd.Series(1.0, val.index)
    scale = val["scale"] if "scale" in val else pd.Series(np.nan, val.index)
    error = weight * (val[values] - val["y"]).abs()
    parts = {
        "weight": weight,
        "size": weight * val["y"].abs(),
        "error": error,
        "scaled_weight": weight.where(scale > 0, 0),
        "scaled_error": (error / scale).where(scale > 0, 0),
    }
    sums = pd.DataFrame(parts).groupby(series).sum()

    def ratio(above: str, below: str) -> pd.Series:
        return sums[above] / sums[below].where(sums[below] > 0)

    return pd.DataFrame(
        {
            "size": ratio("size", "weight"),
            "mae": ratio("error", "weight"),
            "mase": ratio("scaled_error", "scaled_weight"),
            "wape": ratio("error", "size"),
        }
    )


def largest_and_worst(errors: pd.DataFrame, limit: int) -> tuple[list[int], list[int]]:
    """The codes of the largest series, and of the worst: by mase, or by wape where none has a mase."""
    badness = errors["mase" if errors["mase"].notna().any() else "wape"]
    largest, worst = (values.dropna().nlargest(limit).index.tolist() for values in (errors["size"], badness))
    return largest, worst
