"""A run's config as dotted keys: what differs between runs, and filters on it."""

import json
import math
import operator
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from basefit.config.model_traits import essential_keys
from basefit.config.options import GROUP_KEYS
from basefit.config.words import parse_words, spell, split_outside_brackets
from basefit.errors import BasefitError, listing, suggest
from basefit.runs.result import RunRecord

Settings = dict[str, Any]
# Keys that change no score.
INCIDENTAL_KEYS = (
    *("outputs", "workers", "name", "tuning.storage", "evaluation.strict", "evaluation.metrics"),
    *("tracking.method", "tracking.uri", "tracking.experiment", "evaluation.slices", "splitter.test.extends"),
)
WITHOUT, DERIVE, JOIN = "dataset.without", "dataset.derive.", "dataset.join."
# Prefixes of keys that no config has. They hold changes in columns, the user's code or a joined file.
COLUMNS, VERSION = "columns.", "version."
# The steps that change what a model is fitted on, but not the rows that score it.
STEP_KEYS = (WITHOUT, "dataset.prepare", "model.transformer", "splitter.max_train")
FEATURE_KEYS = (*STEP_KEYS, DERIVE, JOIN, COLUMNS, VERSION)
INEQUALITIES = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def flatten(values: Mapping[str, Any], prefix: str = "") -> Settings:
    """Nested dicts as one dict with dotted keys."""
    flat: Settings = {}
    for name, value in values.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


def settings_of(record: RunRecord) -> Settings:
    """A run's config as dotted keys, with its source under `dataset`."""
    settings = flatten(record.plain_config | {"model": essential_keys(record.plain_config["model"])})
    source = settings.get("dataset.path") or settings.get("dataset.bundled")
    return settings | {"dataset": source, "model.name": record.model}


def known_key(name: str, runs: Sequence[Settings]) -> str:
    """The key that a user means, which at least one of the runs must have."""
    key, known = GROUP_KEYS.get(name, name), {key for settings in runs for key in settings}
    if key not in known:
        raise BasefitError(f"None of these runs has the config key {name!r}. {suggest(name, sorted(known))}")
    return key


def fingerprint(settings: Settings, without: Sequence[str] = ()) -> str:
    """A text that is equal for equal configs, ignoring incidental keys and those in `without`."""
    kept = {
        key: value for key, value in settings.items() if key not in INCIDENTAL_KEYS and key not in without
    }
    return json.dumps(kept, sort_keys=True)


def differences(runs: Sequence[Settings]) -> list[Settings]:
    """For each run, the settings that tell it from the others.

    A model's keys count only against runs of the same model, and likewise for tuning and for a join:
    otherwise every default of one model would be listed against another's.
    """
    by_run: list[Settings] = [{} for _ in runs]
    for key in sorted(varying(runs), key=lambda key: _owner(key) or ""):
        owner, families = _owner(key), defaultdict(list)
        for index, settings in enumerate(runs):
            families[str(settings.get(owner or ""))].append(index)
        for family in families.values():
            if key != "dataset" and any(runs[i].get(key) != runs[family[0]].get(key) for i in family):
                for index in family:
                    if key in runs[index]:
                        by_run[index][key] = runs[index][key]
    return by_run


def _owner(key: str) -> str | None:
    """The key whose value runs must share for this one to be compared."""
    if key.startswith(JOIN):
        path = f"{JOIN}{key.split('.')[2]}.path"
        return None if key == path else path
    if key.startswith("model.partners."):
        return "model.average_with"
    section = key.partition(".")[0]
    is_owned = section in ("model", "tuning") and key not in (*GROUP_KEYS.values(), *STEP_KEYS)
    return GROUP_KEYS[section] if is_owned else None


def count_steps(settings: Settings) -> int:
    """The number of joins, derived columns and other steps before the fit. Leaving out columns is one."""
    joins = {key.split(".")[2] for key in settings if key.startswith(JOIN)}
    derived = sum(key.startswith(DERIVE) for key in settings)
    return len(joins) + derived + sum(bool(settings.get(key)) for key in STEP_KEYS)


def varying(runs: Sequence[Settings]) -> list[str]:
    """The keys whose values differ among the runs."""
    keys = dict.fromkeys(key for settings in runs for key in settings if key not in INCIDENTAL_KEYS)
    return [key for key in keys if any(other.get(key) != runs[0].get(key) for other in runs)]


def label_of(model: str, differs: Settings) -> str:
    """The model, then what sets the run apart, as briefly as is still clear."""
    words, phrases = [model], []
    for key, value in differs.items():
        if value and (phrase := _phrase(key, value)):
            phrases.append(phrase)
        elif key == "tuning.method":
            words += ["tuned"] if value != "none" else []
        elif key != "model.name" and value not in (None, []):
            words.append(f"{short_key(key)}={spell(value)}")
        elif key.startswith("model.params."):
            words.append(f"{short_key(key)}=null")
    return " ".join([*words, ", ".join(phrases)] if phrases else words)


def _phrase(key: str, value: Any) -> str | None:
    """A change of features in words."""
    if key == WITHOUT:
        return f"without {listing(value, 4)}"
    if key.startswith(DERIVE):
        return f"with {key.removeprefix(DERIVE)} = {value}"
    if key.startswith(JOIN) and not _owner(key):
        return f"joined to {key.split('.')[2]} ({value})"
    if key.startswith(COLUMNS):
        return f"with {listing(value, 4)} {key.removeprefix(COLUMNS)}"
    if key.startswith(f"{VERSION}join."):
        return f"after the file of {key.split('.', 2)[2]} changed (version {value})"
    if key.startswith(VERSION):
        return f"after {key.removeprefix(VERSION)} was edited (version {value})"
    return None


def short_key(key: str) -> str:
    """A key as a label shows it: `model` for `model.name`, `max_depth` for `model.params.max_depth`."""
    groups = {full: name for name, full in GROUP_KEYS.items()}
    return groups.get(key) or key.removeprefix("model.params.").split(".", 1)[-1]


def number_in(value: Any) -> float | None:
    """The value as a float, or None if it is no number."""
    try:
        number = None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        return None
    return None if number is None or math.isnan(number) else number


@dataclass(frozen=True)
class Condition:
    """One `--where` filter."""

    key: str
    sign: str
    values: tuple[Any, ...]

    def holds(self, settings: Settings) -> bool:
        value = settings.get(self.key)
        if self.sign in INEQUALITIES:
            number = number_in(value)
            return number is not None and INEQUALITIES[self.sign](number, float(self.values[0]))
        return any(_equal(value, wanted) for wanted in self.values) == (self.sign == "=")


def parse_condition(text: str, runs: Sequence[Settings]) -> Condition:
    parts = re.fullmatch(r"\s*([^=!<>]+?)\s*(==|!=|<=|>=|=|<|>)(.*)", text, re.DOTALL)
    if not parts:
        raise BasefitError(
            f"--where {text!r} is not a condition. Write KEY=VALUE, KEY=A,B, KEY!=VALUE or 'KEY<NUMBER'."
        )
    name, sign, wanted = parts.groups()
    if sign in INEQUALITIES and number_in(wanted) is None:
        raise BasefitError(f"--where {text!r} needs a number after {sign}.")
    values = tuple(parse_words(piece) for piece in split_outside_brackets(wanted))
    return Condition(known_key(name, runs), sign.replace("==", "="), values)


def _equal(value: Any, wanted: Any) -> bool:
    if isinstance(value, list):
        items = wanted if isinstance(wanted, list) else [wanted]
        return len(value) == len(items) and all(map(_equal, value, items))
    if isinstance(value, bool):
        return spell(value) == str(wanted).lower()
    return number_in(wanted) == value if isinstance(value, int | float) else bool(value == wanted)
