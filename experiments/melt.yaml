# Two score columns become one row a score. A user's rows stay on one side.
defaults:
  - override /model: linear
dataset:
  bundled: preferences
  target: score
  id: user
  melt:
    columns: [Preference 1, Preference 2]
    name: question
    value: score
