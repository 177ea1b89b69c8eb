"""What a run tells of its generated features."""

import keyword
import re
import shlex
from collections import Counter
from collections.abc import Collection, Sequence

from basefit.config.words import override
from basefit.errors import listing

# A feature's name, its two columns, and its operator if `dataset.derive` can compute it.
Described = tuple[str, tuple[str, str], str | None]
MAX_NAMED = 3
WORDS = {"/": "per", "*": "times", "-": "less", "+": "plus"}


def usual_features(by_fold: Sequence[Sequence[Described]]) -> dict[Described, float]:
    """The features that most folds picked, with the share of the folds. The earliest picks come first."""
    folds: Counter[tuple[frozenset[str], object]] = Counter()
    first: dict[tuple[frozenset[str], object], Described] = {}
    for features in by_fold:
        # a + b is b + a, and for a tree a / b is b / a.
        keyed = {(frozenset(each[1]), each[2]): each for each in reversed(features)}
        folds.update(reversed(keyed))
        first = keyed | first
    return {first[key]: n / len(by_fold) for key, n in folds.most_common() if n > len(by_fold) / 2}


def generated_note(features: Sequence[Described], derivable: bool, taken: Collection[str]) -> str:
    """Names them, and gives the override that derives the first as a column whose name is not `taken`."""
    note = f"Most folds generated {listing([name for name, _, _ in features], MAX_NAMED)}."
    for _, columns, sign in features:
        if derivable and sign and "`" not in "".join(columns):
            name = re.sub(r"\W+", "_", f"_{WORDS[sign]}_".join(columns)).strip("_")
            while name.casefold() in map(str.casefold, taken):
                name += "_2"
            expression = f" {sign} ".join(c if _is_bare(c) else f"`{c}`" for c in columns)
            return f"{note} To keep one: {shlex.quote(override(f'dataset.derive.{name}', expression))}"
    return note


def _is_bare(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
