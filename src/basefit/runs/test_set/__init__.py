"""Opening the sealed test set, and the ledger that counts every look at it."""
