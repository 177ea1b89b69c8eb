"""Column types: inferred once from the rows outside the test set, stored with the run, applied to any rows.

`inference` picks a `ColumnType`, and `column_type.apply_type` reads values by one. The other modules find
what a column's values alone do not say, such as codes for missing, identifiers and a change of scale.
"""
