"""What an export discloses of the user's data, in words."""

from collections.abc import Sequence

from basefit.errors import count, listing
from basefit.handover.export.disclosure import Disclosure

MAX_NAMES = 20
# Columns of these kinds share a sentence.
LISTED = {
    "labels": "It keeps the labels of {}.",
    "words": "It keeps words of {}.",
    "hashed words": "It keeps a hash of each word that several rows share in {}.",
    "digests": "It keeps digests of the labels of {}. They cannot be read, but confirm a guess.",
    "literals": "It keeps the values that are written in {}.",
    "script": "It keeps the compiled code of {}, with the path of its file.",
}


def kept_sentences(kept: Sequence[Disclosure]) -> list[str]:
    """Sentences on all that needs no consent."""
    ordinary = [item for item in kept if not item.needs_consent]
    names = {kind: [item.name for item in ordinary if item.kind == kind] for kind in LISTED}
    return [
        "The folder holds no row of the table, only summaries such as medians and split points."
        if not any(item.kind in ("train rows", "landmarks", "unchecked") for item in kept)
        else "It keeps summaries such as medians and split points.",
        *(LISTED[kind].format(listing(found, MAX_NAMES)) for kind, found in names.items() if found),
        *(f"It keeps {_described(item)}." for item in ordinary if item.kind not in LISTED),
    ]


def consent_warnings(kept: Sequence[Disclosure]) -> list[str]:
    return [
        f"This export holds {_described(item)}. Share it only with those who may see that."
        for item in kept
        if item.needs_consent
    ]


def consent_refusal(kept: Sequence[Disclosure], again: str) -> str:
    points = "".join(f"\n- {_described(item)}. {_way_out(item)}" for item in kept if item.needs_consent)
    return (
        f"Anyone with this export could read:{points}\nOr, if that may be handed over, pass allow_rows=True "
        f"in Python, or run: {again}"
    )


def _described(item: Disclosure) -> str:
    columns = listing(item.columns, MAX_NAMES)
    return {
        "train rows": f"training rows: {item.name} keeps up to {item.count:,} in each fit",
        "landmarks": f"training rows: a Gaussian process keeps up to {item.count:,} in each fit",
        "identifiers": f"{count(item.count, 'value')} of {item.name!r}, which look like ids or addresses",
        "lookup": f"a copy of {item.name} ({count(item.count, 'row')}), in {columns}",
        "literals": f"the ids or addresses that {item.name} names",
        "password": f"a password or a token, in {item.name}",
        "unchecked": "labels that cannot be checked for ids, since the run's copy of its table is gone",
    }[item.kind]


def _way_out(item: Disclosure) -> str:
    return {
        "train rows": "Run another model, such as model=lightgbm.",
        "landmarks": "Run again with model.members.gaussian_process=null, or with another model.",
        "identifiers": "Add it to dataset.drop, or give it neutral codes, and run again.",
        "lookup": "Add its columns to the table and to new rows yourself, and run again without that join.",
        "literals": "Choose those rows by a column of their own, and run again.",
        "password": "Have your code read it from the environment, and run again.",
        "unchecked": f"Restore {item.name}.",
    }[item.kind]
