"""The user's own code, as a run was made with it."""
