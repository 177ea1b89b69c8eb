# Your own parts, from a column of train/val/test, or of fold numbers and test.
method: predefined
column: null
