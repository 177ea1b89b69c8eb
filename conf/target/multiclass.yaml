# Three or more classes.
task: multiclass
