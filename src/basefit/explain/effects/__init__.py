"""How the mean prediction moves with a column: accumulated local effects, and coefficients."""
