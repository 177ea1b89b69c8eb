# Also send each run's config, scores and report to MLflow. docs/runs.md says what they show of the table.
# tracking.uri names the server, and tracking.experiment the experiment.
method: mlflow
