"""The one place that knows what earlier releases stored. Nothing imports it: see `basefit.formats`.

Each stored file has a module here, named after it, whose `MIGRATIONS` run in order. To change a file's
form, append a migration with the next number as its target. None is ever removed or edited.
"""

FORMATS = {
    "result.json": 1,
    "sweep.json": 1,
    "ledger": 1,
    "models.json": 3,
    "comparison": 1,
    "export.json": 2,
}
