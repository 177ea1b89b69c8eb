# Your own table: set dataset.path and target.column.
path: null
