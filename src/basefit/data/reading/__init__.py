"""From a file or a DataFrame to `Rows`: a table of plain columns, without its titles, footnotes and totals.

`source` is the entry point, and picks the reader for the format: `delimited`, `sheets` or `typed`.
`decimal` and `plain` then turn text into numbers where nothing is lost by it.
"""
