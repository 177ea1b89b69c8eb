"""The steps that change a table's columns and keep its rows: join, then prepare, then derive.

`fit` runs them on the table and records how each input was read; `apply` repeats them on other rows.
"""
