"""Command-line overrides, sorted into those that Hydra composes and those that set one value."""

import copy
import glob
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, QuotedString, RangeSweep
from hydra.errors import HydraException

from basefit.config.merging import merged
from basefit.config.model_target import MODEL_KEYS
from basefit.config.options import GROUPS, option_files, unknown_option
from basefit.config.schema import LITERAL_KINDS, MAX_JOBS
from basefit.config.validate import COLUMN_KEYS, KEYS, unknown_key
from basefit.config.words import parse_words, spell, split_outside_brackets
from basefit.errors import BasefitError

SECTIONS = {name.rpartition(".")[0] for name in KEYS if name.count(".") > 1}
# Paths, which Hydra's grammar would reject or retype.
HYDRA_FOLDERS = ("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir")
# For keys that hold a mapping, how many further dots part a path. A column's name may itself hold dots.
DOTS_IN_PATH = {"mapping": -1, "bins": 0, "functions": 0, "expressions": 0, "renames": 0, "joins": 2}
# The key of an ablation. Its `glob` picks from the features, and adds a job that keeps them all.
ABLATED = "dataset.without"
CALL = re.compile(r"(choice|range|glob|sort|shuffle|interval|tag|int|float|str|bool)\((.*)\)", re.DOTALL)


@dataclass(frozen=True)
class Setting:
    """One override with one value. An empty `path` leaves it to Hydra."""

    text: str
    path: tuple[str, ...] = ()
    value: Any = None
    delete: bool = False

    @property
    def configures_hydra(self) -> bool:
        return key_of(self.text).startswith(("hydra.", "hydra/"))

    def apply_to(self, values: dict[str, Any]) -> None:
        """Set or delete the value at `path` in a config's plain values."""
        *parents, last = self.path
        model = values.get("model")
        if parents[:1] == ["model"] and self.path[1] not in MODEL_KEYS and model and "_target_" in model:
            parents.insert(1, "params")
        for name in parents:
            if not isinstance(values.get(name), dict):
                values[name] = {}
            values = values[name]
        value = copy.deepcopy(self.value)
        if self.delete:
            if parents == ["model"] and last not in MODEL_KEYS:
                raise unknown_key(f"model.{last}")
            values.pop(last, None)
        elif parents[:1] == ["dataset"]:  # a join that is given another path keeps its time
            values[last] = merged(values.get(last), value)
        elif isinstance(value, dict) and isinstance(values.get(last), dict):
            values[last] |= value
        else:
            values[last] = value


def key_of(text: str) -> str:
    """An override's key, without its value and any `+` or `~`."""
    return text.partition("=")[0].lstrip("+~")


def parse_override(
    text: str, multirun: bool, options: Callable[[str], list[str]], columns: Callable[[], list[str]]
) -> list[Setting]:
    """The settings that one override stands for: several if it sweeps. `options` lists a group's."""
    left, equals, right = text.partition("=")
    name, deletes = key_of(text), left.startswith("~")
    if not equals and not deletes:
        raise BasefitError(f"{text!r} is not an override. Write KEY=VALUE, such as dataset.path={text}")
    if name in HYDRA_FOLDERS:
        return [Setting(text, tuple(name.split(".")), parse_words(right, nested=False) or "")]
    if name.startswith(("hydra.", "hydra/")):
        if right and _parse(name, right).is_sweep_override():
            raise BasefitError(f"{text} gives several values, but Hydra's own settings cannot be swept.")
        return [Setting(text)]
    group = name.partition("@")[0]
    if group in GROUPS or (group and "." not in group and name not in KEYS and options(group)):
        if deletes or right.startswith("["):
            return [Setting(text)]
        chosen = _words(name, right, True, lambda: options(group))
        settings = [_option(name if name in GROUPS else left, group, word, options) for word in chosen]
    else:
        path, kind = locate_key(name)
        if deletes:
            return [Setting(f"~{name}", path, delete=True)]
        if kind in LITERAL_KINDS or name == "dataset.decimal":
            words = _words(name, right, multirun, lambda: _candidates(name, right, columns))
            nested = kind not in ("text", "choice")
            pairs = [(word, parse_words(word, nested) if word else None) for word in words]
        else:
            pairs = _typed_values(name, right, lambda: _candidates(name, right, columns))
        settings = [Setting(f"{name}={spelt}", path, value) for spelt, value in pairs]
    if len(settings) > 1 and not multirun:
        raise BasefitError(
            f"{text} gives several values. Add -m to sweep over them, or write a list as [a,b]."
        )
    if not settings:
        raise BasefitError(f"{text} gives no value to sweep over.")
    return settings


def check_size(jobs: float, cause: str) -> None:
    """Refuse a sweep that has too many jobs. `cause` is the subject of the message."""
    if jobs > MAX_JOBS:
        raise BasefitError(
            f"{cause} makes more than {MAX_JOBS:,} jobs, the most that a sweep may have. "
            "List fewer values, or search with tuning=optuna."
        )


def locate_key(name: str) -> tuple[tuple[str, ...], str]:
    """A dotted key's path in the config, and the kind of value that it takes."""
    if name in KEYS:
        return tuple(name.split(".")), KEYS[name].metadata["kind"]
    if name in SECTIONS:
        return tuple(name.split(".")), "names"
    for parent, entry in KEYS.items():
        kind = entry.metadata["kind"]
        if name.startswith(parent + ".") and kind in DOTS_IN_PATH:
            rest = name[len(parent) + 1 :].split(".", DOTS_IN_PATH[kind])
            return (*parent.split("."), *rest), "text" if kind in ("expressions", "renames") else kind
    if name.startswith("model."):
        # It may be an argument of the model's `_target_`. If not, the schema refuses it.
        return tuple(name.split(".")), "mapping"
    raise unknown_key(name)


def _candidates(name: str, text: str, columns: Callable[[], list[str]]) -> list[str]:
    """What `glob(...)` picks from."""
    if name in KEYS and (choices := KEYS[name].metadata.get("choices")):
        return [spell(choice) for choice in choices]
    if name in COLUMN_KEYS:
        return columns()
    if name.endswith("path"):
        return sorted({path for pattern in _parse(name, text).value().include for path in glob.glob(pattern)})  # type: ignore[union-attr]
    raise BasefitError(f"{name}={text} has nothing to pick from. List the values.")


def _words(name: str, text: str, multirun: bool, candidates: Callable[[], list[str]]) -> list[str]:
    """The spelling of each value. A call that is no sweep, such as `range(km)`, is a name."""
    if name.endswith(".sql") and not text.startswith(("'", '"', "choice(")):
        return [text]  # its commas are the query's own. A sweep quotes each query
    call = CALL.fullmatch(text)
    if call and call[1] == "choice":
        return [word.strip() for word in split_outside_brackets(call[2])]
    sweeps = False
    with suppress(BasefitError):
        sweeps = call is not None and _parse(name, text).is_sweep_override()
    if sweeps:
        words = [spell(value) for _, value in _typed_values(name, text, candidates)]
        # What a column is worth shows only beside a run that has them all.
        return ["[]", *words] if words and name == ABLATED and text.startswith("glob") else words
    return split_outside_brackets(text) if multirun and text != "," else [text]


def _parse(name: str, text: str) -> Override:
    try:
        return OverridesParser.create().parse_override(f"value={text}")
    except HydraException as error:
        cause = str(error).splitlines()[0]
        raise BasefitError(f"{name}={text} cannot be read ({cause}). Put text in quotes.") from None


def _typed_values(name: str, text: str, candidates: Callable[[], list[str]]) -> list[tuple[str, Any]]:
    parsed = _parse(name, text)
    sweep = parsed.value()
    if not parsed.is_sweep_override():
        return [(text, _unquoted(sweep))]
    if parsed.is_interval_sweep():
        raise BasefitError(f"{name}={text} cannot be swept. List the values, or search with tuning=optuna.")
    if isinstance(sweep, Glob):
        return [(spell(word), word) for word in sweep.filter(candidates())]
    if isinstance(sweep, RangeSweep):
        steps = (sweep.stop - sweep.start) / sweep.step if sweep.step else float("inf")  # type: ignore[operator]
        check_size(steps, f"{name}={text}")
        return [(str(value), value) for value in parsed.sweep_iterator()]
    spellings = parsed.sweep_string_iterator()
    return [(spelt, _unquoted(_parse(name, spelt).value())) for spelt in spellings]


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, dict):
        return {name: _unquoted(item) for name, item in value.items()}
    return value.text if isinstance(value, QuotedString) else None if value == "None" else value


def _option(left: str, group: str, word: str, options: Callable[[str], list[str]]) -> Setting:
    option = str(parse_words(word, nested=False))
    folder, slash, last = option.rpartition("/")
    # Hydra's own listing composes the root config, so it is asked only about what the usual folders lack.
    if (
        "${" not in option
        and option not in option_files(group)
        and last not in options(f"{group}{slash}{folder}")
    ):
        known = [f"{folder}{slash}{name}" for name in options(f"{group}{slash}{folder}")] or options(group)
        raise unknown_option(group, option, known)
    bare = option.isascii() and option.replace("/", "_").isidentifier()
    return Setting(f"{left}={option}" if bare else f"{left}='{option}'")
