"""The first rows of `dataset.predict_path`, read before any fit so that their faults show early."""

import pandas as pd

from basefit.data.new_rows import read_new_rows
from basefit.runs.prepare import Prepared
from basefit.runs.session import Session


def rehearsal_rows(prepared: Prepared, session: Session) -> pd.DataFrame | None:
    """Their first chunk, or None if the config names no such file."""
    config, schema = prepared.table.config, prepared.setup.task.schema
    if not (path := config.dataset.predict_path):
        return None
    joined = {name: other.frame for name, other in prepared.table.joined.items()}
    return session.remember(
        "new_rows", prepared.key, lambda: next(read_new_rows(path, config, schema, joined, []), None)
    )
