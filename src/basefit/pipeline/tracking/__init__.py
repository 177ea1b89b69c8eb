"""Copies of runs in MLflow. The run folder stays the record, and nothing here can cost a run."""
