# Two classes.
task: binary
positive: null  # null: 1, true or yes, else the rarer class
