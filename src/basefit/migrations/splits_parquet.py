"""`splits.parquet`: each row's place in each fold. It has no format number."""

import pandas as pd

from basefit.formats import Migration


def _copies_by_label(splits: pd.DataFrame) -> pd.DataFrame:
    """Runs without this mark grouped duplicate rows by their label, and a refit must do the same."""
    splits.attrs.setdefault("copies_by_block", False)
    return splits


MIGRATIONS = (Migration(1, 1, _copies_by_label),)
