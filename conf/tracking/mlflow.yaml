# Embedded SQLite, or the server in MLFLOW_TRACKING_URI.
enabled: true
experiment: spanfuse
