"""Parsers for the ways in which people write labels, numbers, units, durations, dates and time zones."""
