# A number.
task: regression
transform: null  # log or log1p for a skewed target; scores stay in its own units
