# Adds a learning curve, bias and variance, and permutation importance.
level: thorough
