"""The typed schema, and all knowledge of Hydra."""
