"""Facts as sentences and table rows, worded once for every output."""
