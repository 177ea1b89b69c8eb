# Infer the task from the target's values, and announce it.
task: auto
