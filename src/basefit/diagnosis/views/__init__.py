"""The sentences and charts of a diagnosis."""
