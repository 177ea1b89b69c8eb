"""What an export discloses of the user's data, found by comparing what it stores with the run's table."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from basefit.config.passwords import without_passwords
from basefit.config.schema import Config
from basefit.data.column_type import apply_type
from basefit.data.identifiers import is_identifier
from basefit.data.identifying import EMAIL, addresses_and_serials, words_of
from basefit.data.join.plan import key_pairs
from basefit.data.names import matches
from basefit.data.schema import Schema
from basefit.data.steps.record import PREPARE
from basefit.data.values.labels import key_of, label_key

# Fewer numbers or words than this are in any pickle by chance.
MIN_MATCHES = 10
# A lookup of more keys than a country has states is a register of something.
MAX_ORDINARY_KEYS = 60
LITERAL = re.compile(r"""(["'])(.*?)\1|(\b\d{5,}\b)""")
COMPARED = r"`?\s*(?:[=!]=|(?:not\s+)?in\b|\.(?:isin|eq|ne)\b)"
# A text that is assigned to such a name, or that follows it inside a connection string.
PASSWORD = re.compile(
    r"""(?i)(?:password|passwd|pwd|secret|api_?key|(?:secret|access)_key|(?:api|access|auth)_?token|\btoken)"""
    r"""(?:['"]?\]?\s*(?::\s*str\s*=|[=:])\s*['"][^'"{%\s]{4,}['"]|=[^\s'"{%;,()]{4,}(?=[;'"]))"""
)


@dataclass(frozen=True)
class Disclosure:
    """Something of the user's data that an export reveals to whoever gets it."""

    kind: Literal[
        "train rows", "landmarks", "lookup", "identifiers", "labels", "words", "hashed words", "digests",
        "literals", "password", "script", "unchecked",
    ]  # fmt: skip
    name: str  # of the column, the file, the setting or the class
    count: int = 0  # of rows or values
    columns: tuple[str, ...] = ()  # of a lookup
    needs_consent: bool = False  # the export is refused without --allow-rows


def disclosed_values(
    config: Config,
    schema: Schema,
    table: pd.DataFrame,
    texts: set[str],
    reads_words: bool,
    digested: set[str],
) -> Iterator[Disclosure]:
    """The labels, ids and words of each column that the export holds.

    `texts` are the keys of all that it stores as text, and `digested` the columns whose labels are hidden.
    `reads_words` says that the user's code sees raw text, and so may have stored its words.
    """
    groups = table.get(config.dataset.group)
    classes = [outcome.column for outcome in schema.outcomes if outcome.has_classes]
    # A step may name columns after labels, as `get_dummies` does.
    if named := [name for name in schema.steps.added if re.search(EMAIL, name)]:
        yield Disclosure("literals", PREPARE, len(named), needs_consent=True)
    for name in dict.fromkeys([*schema.needed, *classes]):
        column = schema.types.get(name)
        if name not in table or (column and column.kind not in ("categorical", "text")):
            continue
        if not column and name not in (*classes, schema.segments and schema.segments.column):
            continue
        values = table[name].dropna()
        labels = set(label_key(apply_type(column, values)[0] if column else values).dropna().unique())
        is_text = bool(column and column.kind == "text")
        private, held = addresses_and_serials(values), labels & texts
        if not is_text and is_identifier(values, groups, len(held)):
            private |= labels
        exposed = private & texts | {label for label in held if private & words_of([label]).keys()}
        # Whoever knows an id can read its mean target, even from a digest.
        if name in digested and len(private) > len(labels) / 2:
            exposed |= private
        words = words_of(labels - held).keys() & texts if reads_words else set()
        if len(parts := {w for w, n in words_of(private).items() if n == 1} & words) >= MIN_MATCHES:
            exposed |= parts
        if len(exposed) >= MIN_MATCHES or not all(map(str.isdigit, exposed)):
            yield Disclosure("identifiers", name, len(exposed), needs_consent=True)
        elif is_text:
            readable = len(words) >= MIN_MATCHES
            yield Disclosure("words", name, len(words)) if readable else Disclosure("hashed words", name)
        elif name in digested and len(held) < MIN_MATCHES:
            yield Disclosure("digests", name)
        elif held:
            yield Disclosure("labels", name, len(held))


def disclosed_literals(
    settings: Mapping[str, str], config: Config, table: pd.DataFrame
) -> Iterator[Disclosure]:
    """The values written in the export's expressions, which may name a person. `settings` are by key."""
    roles, groups = (*config.dataset.id_columns, config.dataset.group), table.get(config.dataset.group)
    for key, text in settings.items():
        literals = {key_of(quoted or number) for _, quoted, number in LITERAL.findall(text)} - {None}
        # A measurement is compared with numbers too, so only labels and declared ids count.
        read = [name for name in table if name in text and (name in roles or table[name].dtype == "str")]
        # The table lacks the rows that a query took out, so a comparison counts too.
        named = literals and any(
            (literals & set(label_key(table[name])) or re.search(re.escape(name) + COMPARED, text))
            and (name in roles or is_identifier(table[name], groups))
            for name in read
        )
        if named or re.search(EMAIL, text):
            yield Disclosure("literals", key, needs_consent=True)
        elif literals:
            yield Disclosure("literals", key)


def disclosed_lookups(
    config: Config,
    schema: Schema,
    table: pd.DataFrame,
    lookups: Mapping[str, pd.DataFrame],
    files: Mapping[str, str],
) -> Iterator[Disclosure]:
    """The joined tables. One about people, things or events needs consent, unlike a short or dated one."""
    dataset = config.dataset
    for name, frame in lookups.items():
        join, types = dataset.join[name], schema.steps.types[f"dataset.join.{name}"]
        dates = [column for column, kind in types.items() if kind.kind == "datetime"]
        pairs = [(ours, theirs) for ours, theirs in key_pairs(join) if not matches(ours, dates)]
        ours = [column for key, _ in pairs for column in matches(key, table.columns)]
        theirs = [column for _, key in pairs for column in matches(key, frame.columns)]
        records = (
            join.functions
            or any(key in (*dataset.id_columns, dataset.group) for key in ours)
            or any(is_identifier(table[key], table.get(dataset.group)) for key in ours)
            or (theirs and len(frame[theirs].drop_duplicates()) > MAX_ORDINARY_KEYS)
            or any(addresses_and_serials(frame[c]) for c in frame if frame[c].dtype == "str")
        )
        columns = tuple(frame.columns[frame.notna().any()])
        yield Disclosure("lookup", files[name], len(frame), columns, bool(records))


def disclosed_passwords(name: str, texts: Iterable[str]) -> Iterator[Disclosure]:
    """A password or token among the texts of the file `name`. A template for one does not count."""
    texts = list(texts)
    urls = (url for text in texts if "://" in text for url in re.findall(r"[^'\"\n]*://[^'\"\n]*", text))
    in_url = any(without_passwords(url) != url and not re.search("{|%s", url) for url in urls)
    if in_url or any(map(PASSWORD.search, texts)):
        yield Disclosure("password", name, needs_consent=True)
