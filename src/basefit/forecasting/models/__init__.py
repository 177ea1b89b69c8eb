"""What models do differently when they forecast."""
