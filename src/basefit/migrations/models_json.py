"""`models.json`: the checksum of a run's models, and its schema."""

from basefit.formats import Migration
from basefit.migrations.schema import with_every_field, with_named_rules

# Formats 2 and 3 only added to the schema, and so did releases in between.
MIGRATIONS = (Migration(3, 3, with_every_field), Migration(3, 4, with_named_rules))
