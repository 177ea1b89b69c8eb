"""Labels such as NA, for North America, which pandas reads as blank before basefit sees them."""

from collections.abc import Collection

import pandas as pd

from basefit.data.names import matches
from basefit.data.schema import Schema
from basefit.data.values.labels import BLANKED_BY_PANDAS
from basefit.errors import BasefitError, count

MAX_RARE_SHARE = 0.01


def na_labels(table: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """By column, such labels that it holds, and "" if it has blanks too. Rare ones do not count."""
    found = {}
    for name in (name for name, dtype in table.dtypes.items() if dtype == "str"):
        sizes = {word: (table[name] == word).sum() for word in BLANKED_BY_PANDAS} | {
            "": table[name].isna().sum()
        }
        rare = min(MAX_RARE_SHARE * len(table), max(sizes.values()) / 10)
        if any(words := tuple(word for word, size in sizes.items() if size > rare)):
            found[name] = words
    return found


def with_na_labels(
    rows: pd.DataFrame, schema: Schema, scored: Collection[str], missing: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """A user's DataFrame, with such labels put back where a blank can hardly be anything else.

    `scored` are the targets to be read, whose blanks may also be outcomes that are not known yet.
    """
    types = [*schema.types.items(), *(pair for step in schema.steps.types.values() for pair in step.items())]
    labels = {name for name, column in types if column.kind == "categorical" and not column.boolean}
    classes = {
        t.outcome.column for t in schema.targets if t.outcome.has_classes and t.outcome.column in scored
    }
    notes = []
    for name, words in schema.steps.na_labels.items():
        found, words = matches(name, map(str, rows.columns)), tuple(w for w in words if w not in missing)
        if name not in labels | classes or not any(words) or len(found) != 1 or found[0] not in rows:
            continue
        values = rows[found[0]].astype(object)
        blank = values.isna().to_numpy()
        if not blank.any() or values.isin(BLANKED_BY_PANDAS).any() or (name in classes and blank.all()):
            continue
        if name in classes or len(words) > 1:
            raise BasefitError(
                f"{name!r} is NaN in {count(int(blank.sum()), 'row')}. In training it had the label "
                f"{' and '.join(filter(None, words))}, which pandas reads as NaN, so it is not known what "
                "these were. Pass the file's path, or read it with "
                'keep_default_na=False. If they are truly missing, write them as "", as with fillna("").'
            )
        rows = rows.assign(**{found[0]: values.mask(blank, words[0]).array})
        notes.append(
            f"{name!r} is NaN in {count(int(blank.sum()), 'row')}, taken for the label {words[0]}, which "
            'pandas reads as NaN; training had hardly any other. Write a truly missing value as "".'
        )
    return rows, notes
