"""`dataset.join`: columns from another table, with no row gained or lost."""
