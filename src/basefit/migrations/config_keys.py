"""Configs. A stored one lacks the keys that came later, and gets their defaults when it is built.

A study and a sweep's job are named by a digest of their config. So that stored ones go on, a key that came
later counts in that name only when it is set. Every new key is listed here.
"""

COUNTED_ONLY_IF_SET = (
    *("Dataset.time_of_day", "Dataset.timezone", "Dataset.without", "Dataset.ordered"),
    *("Dataset.join", "Dataset.prepare", "Dataset.derive", "Join.period", "Join.known_ahead"),
    *("Join.window", "Join.sql", "Join.url"),
    *("Dataset.sql", "Dataset.url", "Dataset.max_rows", "Dataset.rename"),
    *("Config.tracking", "Target.floor", "Splitter.max_train", "Evaluation.costs"),
    "TestSet.extends",
    *("Model.average_with", "Model.least_weight", "Model.transformer", "Model.calibrate"),
    *("Model.method", "Model.partners", "Model.complexity", "Model.knobs", "Model.similar"),
    *("Model.generate_features", "Model.time_limit", "Model.sized_for"),
    *("Model.select_features", "Evaluation.slices"),
)
