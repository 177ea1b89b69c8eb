"""From files, a query or a DataFrame to `Rows`: plain columns, without titles, footnotes and totals.

`source` is the entry point. A query goes to `sql`, and a path to `file_blocks`, which picks the reader for
the format: `delimited`, `sheets`, `arrow` or `typed`. The blocks are renamed, sampled and combined.
`decimal` and `plain` then turn text into numbers where nothing is lost by it.
"""
