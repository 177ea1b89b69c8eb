"""How people spell labels, numbers and dates."""
