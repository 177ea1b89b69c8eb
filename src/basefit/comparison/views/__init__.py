"""A comparison as sentences, tables and charts."""
