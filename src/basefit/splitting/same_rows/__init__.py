"""The one test of whether rows are the same rows, for the ledger, `evaluate` and given splits."""
