"""The one place that knows what earlier releases stored. Nothing imports it: see `basefit.formats`.

Each stored file has a module here, named after it, whose `MIGRATIONS` run in order. To change a file's
form, append a migration with the next number as its target. None is ever removed or edited.
"""
