"""The leakage audit: whether a score can be trusted, and how to mend it."""
