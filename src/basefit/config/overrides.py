"""Command-line overrides, sorted into those that Hydra composes and those that set one value."""

from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, QuotedString
from hydra.errors import HydraException

from basefit.config.options import GROUPS, conf_folders, option_files
from basefit.config.schema import LITERAL_KINDS
from basefit.config.validate import all_keys, unknown_key
from basefit.config.words import parse_words, split_outside_brackets
from basefit.errors import BasefitError, suggest

KEYS = all_keys()
SECTIONS = {name.rpartition(".")[0] for name in KEYS if name.count(".") > 1}


@dataclass(frozen=True)
class Setting:
    """One override with one value. An empty `path` leaves it to Hydra."""

    text: str
    path: tuple[str, ...] = ()
    value: Any = None
    literal: bool = False
    delete: bool = False


def parse_override(text: str, multirun: bool, config_dir: str | None = None) -> list[Setting]:
    """The settings that one override stands for: several if it sweeps."""
    left, equals, right = text.partition("=")
    name = left.lstrip("+~")
    if name.startswith(("hydra.", "hydra/")):
        return [Setting(text)]
    if not equals and not left.startswith("~"):
        raise BasefitError(f"{text!r} is not an override. Write KEY=VALUE, such as dataset.path={text}")
    if (
        name
        and "." not in name
        and (name in GROUPS or any((f / name).is_dir() for f in conf_folders(config_dir)))
    ):
        if left.startswith("~"):
            return [Setting(text)]
        settings = _options(name if name in GROUPS else left, right, config_dir)
    else:
        path, kind = _locate(name)
        if left.startswith("~"):
            return [Setting(text, path, delete=True)]
        if kind in LITERAL_KINDS or name == "dataset.decimal":
            settings = _literal_settings(name, path, kind, right, multirun)
        else:
            settings = [
                Setting(f"{name}={spelt}", path, value) for spelt, value in _typed_values(name, right)
            ]
    if len(settings) > 1 and not multirun:
        raise BasefitError(
            f"{text} gives several values. Add -m to sweep over them, or write a list as [a,b]."
        )
    if not settings:
        raise BasefitError(f"{text} gives no value to sweep over.")
    return settings


def _locate(name: str) -> tuple[tuple[str, ...], str]:
    if name in KEYS:
        return tuple(name.split(".")), KEYS[name].metadata["kind"]
    if name in SECTIONS:
        return tuple(name.split(".")), "names"
    for parent, entry in KEYS.items():
        kind = entry.metadata["kind"]
        if name.startswith(parent + ".") and kind in ("mapping", "bins", "functions"):
            rest = name[len(parent) + 1 :]
            # A column's name may itself hold dots.
            return (*parent.split("."), *(rest.split(".") if kind == "mapping" else [rest])), kind
    raise unknown_key(name)


def _literal_settings(
    name: str, path: tuple[str, ...], kind: str, text: str, multirun: bool
) -> list[Setting]:
    pieces = split_outside_brackets(text) if multirun and text != "," else [text]
    nested = kind not in ("text", "choice")
    return [Setting(f"{name}={p}", path, parse_words(p, nested) if p else None, literal=True) for p in pieces]


def _parse(name: str, text: str) -> Override:
    try:
        return OverridesParser.create().parse_override(f"value={text}")
    except HydraException as error:
        cause = str(error).splitlines()[0]
        raise BasefitError(f"{name}={text} cannot be read ({cause}). Put text in quotes.") from None


def _typed_values(name: str, text: str) -> list[tuple[str, Any]]:
    parsed = _parse(name, text)
    if parsed.is_interval_sweep() or isinstance(parsed.value(), Glob):
        raise BasefitError(f"{name}={text} cannot be swept. List the values, or search with tuning=optuna.")
    if not parsed.is_sweep_override():
        return [(text, _unquoted(parsed.value()))]
    spellings = list(parsed.sweep_string_iterator())
    return [(spelt, _unquoted(_parse(name, spelt).value())) for spelt in spellings]


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, dict):
        return {name: _unquoted(item) for name, item in value.items()}
    return value.text if isinstance(value, QuotedString) else None if value == "None" else value


def _options(group: str, text: str, config_dir: str | None) -> list[Setting]:
    known = option_files(group.lstrip("+"), config_dir)
    if text.startswith("glob("):
        pattern = _parse(group, text).value()
        assert isinstance(pattern, Glob)
        chosen = pattern.filter(list(known))
    elif text.startswith("choice("):
        chosen = [spelt for spelt, _ in _typed_values(group, text)]
    else:
        chosen = [str(parse_words(piece, nested=False)) for piece in split_outside_brackets(text)]
    for option in chosen:
        if option not in known:
            meant = {"target": "target.column", "dataset": "dataset.path"}.get(group)
            other = f" For a {'file' if group == 'dataset' else 'column'}, write {meant}={option}"
            raise BasefitError(
                f"{group}={option} is not an option. {suggest(option, known)}{other if meant else ''}"
            )
    return [Setting(f"{group}='{o}'" if not o.isidentifier() else f"{group}={o}") for o in chosen]
