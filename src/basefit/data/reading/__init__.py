"""A file or a DataFrame as a table of plain columns."""
