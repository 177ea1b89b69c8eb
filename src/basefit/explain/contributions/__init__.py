"""What each column adds to a fitted model's prediction of a row."""
