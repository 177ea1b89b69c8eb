"""The config: its typed schema, and how Hydra composes it. No other package imports Hydra."""
