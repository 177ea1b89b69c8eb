"""A forecast's sentences and charts."""
