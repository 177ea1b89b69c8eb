"""Cross-validation and its adjustments, metrics, and the intervals of scores."""
