"""Run folders, the ledger of test looks, and comparison."""
