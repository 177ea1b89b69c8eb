"""The dataset file that `basefit init` writes: suggested roles and types, for the user to check."""

import json
from dataclasses import asdict, fields

import pandas as pd

from basefit.config.schema import Config, Dataset
from basefit.data.exclusion import Exclusion
from basefit.data.features import Features, choose_features
from basefit.data.identifiers import NAMED_AS_ID
from basefit.data.loading import load_table
from basefit.errors import printable

MAX_CODES = 10


def dataset_yaml(config: Config) -> str:
    """The text of the file. Roles change what a score means, so those that are guessed stay commented out."""
    table = load_table(config)
    dataset, frame = table.config.dataset, table.frame
    features = choose_features(frame, table.config, None, None, table.steps.no_features)
    given, default = asdict(dataset) | {"target": table.config.target_columns}, asdict(Dataset())
    lines = [f"# {len(frame):,} rows, {frame.shape[1]:,} columns. Remove a # to accept a suggestion."]
    lines += [
        _entry(key.name, given[key.name]) for key in fields(Dataset) if given[key.name] != default[key.name]
    ]
    identifiers = [name for name, reason in features.excluded.items() if reason == Exclusion.IDENTIFIER]
    if identifiers and not dataset.id:
        lines += [
            "",
            "# Names a row: never a feature, and copied into predictions.",
            _entry("id", identifiers[0]),
        ]
    guesses = {
        "time": ("If later rows are to be predicted from earlier ones:", _of_kind(features, "datetime")),
        "group": ("If new values of it are to be predicted, such as new customers:", _groups(features)),
    }
    for key, (why, names) in guesses.items():
        if names and not getattr(dataset, key):
            lines += ["", f"# {why}", *(f"# {_entry(key, name)}" for name in names[:3])]
    if not dataset.drop:
        lines += ["", "# Columns that are not known at the time of prediction:", "# drop: []"]
    lines += ["", "# The types that are inferred. Move a name to another list to overrule one."]
    for kind in ("numeric", "categorical", "text"):
        if not getattr(dataset, kind) and (names := _of_kind(features, kind)):
            lines.append(f"# {_entry(kind, names)}")
    notes = [f"{name!r} is left out: {reason}." for name, reason in features.excluded.items()]
    lines += [
        "",
        *(f"# {' '.join(printable(note).split())}" for note in (*table.notes, *features.notes, *notes)),
    ]
    return "\n".join(lines).rstrip() + "\n"


def _entry(key: str, value: object) -> str:
    # JSON is YAML. The backslash keeps Hydra from interpolating a name.
    written = json.dumps(value, ensure_ascii=False).replace("${", "\\\\${")
    return f"{key}: " + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in written)


def _of_kind(features: Features, kind: str) -> list[str]:
    return [name for name, column in features.types.items() if column.kind == kind]


def _groups(features: Features) -> list[str]:
    def repeats(name: str, values: pd.Series) -> bool:
        distinct = values.nunique()
        many_labels = values.dtype == "category" and distinct > max(30, len(values) / 200)
        return MAX_CODES < distinct <= len(values) / 2 and (many_labels or bool(NAMED_AS_ID.search(name)))

    return [name for name, values in features.typed.items() if repeats(name, values)]
