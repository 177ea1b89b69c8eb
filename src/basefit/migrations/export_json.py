"""`export.json`: the manifest of an export."""

from basefit.formats import Migration
from basefit.migrations.schema import with_every_field, with_named_rules
from basefit.runs.files import Document


def _without_receipt(manifest: Document) -> Document:
    """Format 1 got no receipt, so the lack of one does not show that the folder is a copy."""
    return manifest | {"gets_receipt": False}


MIGRATIONS = (
    Migration(1, 2, _without_receipt),
    Migration(2, 2, with_every_field),
    Migration(2, 3, with_named_rules),
)
