"""A run's model as a folder that needs neither the run nor its rows."""
