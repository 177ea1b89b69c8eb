"""Out-of-fold scores by slice, and the tests of whether a slice trails the rest."""
