"""Prints src/basefit/api/keys.py, the types of `config=`, from the config's schema."""

import json
from dataclasses import fields

from basefit.config.options import GROUPS
from basefit.config.schema import Config, Join
from basefit.config.validate import section_of

HEAD = '''"""The keys of `config=`, for editors and type checkers. docs/generate_keys.py writes this file."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict


class SupportsFit(Protocol):
    @property
    def fit(self) -> Callable[..., Any]: ...


ModelLike: TypeAlias = str | SupportsFit
Names: TypeAlias = str | int | Sequence[str | int]
Function: TypeAlias = str | Callable[..., Any]
FilePath: TypeAlias = str | os.PathLike[str]
'''
BY_KIND = {
    "text": "str",
    "names": "Names",
    "floor": 'float | Literal["auto"] | None',
    "selection": 'int | Literal["auto"]',
    "header": 'int | bool | Literal["auto"] | None',
    "stratify": "Names | bool",
    "mapping": "Mapping[str, Any]",
    "functions": "Mapping[str, str]",
    "renames": "Mapping[str, str | None]",
    "expressions": "Mapping[str, str | None]",
    "summaries": "Mapping[str, Names]",
    "joins": "Mapping[str, JoinKeys | None]",
    "bins": "Mapping[str, int | Sequence[float]] | int",
}
BY_NAME = {
    **dict.fromkeys(("prepare", "transformer", "metric"), "Function"),
    **dict.fromkeys(("path", "test_path", "predict_path", "outputs"), "FilePath"),
    **dict.fromkeys(("sheet", "positive"), "str | int"),
    "metrics": "Function | Sequence[Function]",
    "threshold": "str | float",
    "time": "Names",
}


def annotation(entry):
    if section_of(entry):
        return f"{entry.type.__name__}Keys" + " | str" * (entry.name in GROUPS)
    kind = entry.metadata["kind"]
    if kind == "choice":
        choices = [
            json.dumps(own) if isinstance(own, str) else repr(own) for own in entry.metadata["choices"]
        ]
        written = f"Literal[{', '.join(choices)}]"
    else:
        written = BY_NAME.get(entry.name) or BY_KIND.get(kind, kind)
    return written + " | None" * (entry.default is None)


def classes(section):
    lines = [f"\n\nclass {section.__name__}Keys(TypedDict, total=False):"]
    for entry in fields(section):
        if section_of(entry):
            yield from classes(entry.type)
        lines.append(f"    {entry.name}: {annotation(entry)}")
    if section is Config:
        lines += [f"    {group}: str" for group in GROUPS if group not in section.__annotations__]
    yield "\n".join(lines) + "\n"


def source():
    return "".join([HEAD, *classes(Join), *classes(Config)])


if __name__ == "__main__":
    print(source(), end="")
