"""Val scores on pure noise, which show whether anything was fitted to the scored rows.

python benchmarks/optimism.py
"""

import numpy as np
import pandas as pd
from generators import setup_for

from basefit.evaluation.crossval import cross_validate

SEEDS, ROWS = 30, 300
# Every one of these scores 0.5 by chance.
CHOICES = {
    "early stopping, inner": ("model=lightgbm",),
    "early stopping, val": ("model=lightgbm", "model.early_stopping=val"),
    "threshold": (
        "model=linear",
        "evaluation.threshold=balanced_accuracy",
        "evaluation.metric=balanced_accuracy",
    ),
    "blend": ("model=blend",),
}


def val_score(seed, overrides):
    random = np.random.default_rng(seed)
    frame = (
        pd.DataFrame(random.normal(size=(ROWS, 10))).add_prefix("x").assign(y=random.integers(2, size=ROWS))
    )
    setup = setup_for(frame, "splitter=kfold", f"seed={seed}", *overrides)
    return cross_validate(setup, train=False).val_scores(setup.metric).mean()


if __name__ == "__main__":
    for name, overrides in CHOICES.items():
        scores = pd.Series([val_score(seed, overrides) for seed in range(SEEDS)])
        print(f"{name}: {scores.mean():.3f} ± {2 * scores.sem():.3f}")
