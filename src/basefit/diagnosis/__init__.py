"""The verdict on a fit, and the evidence behind it."""
