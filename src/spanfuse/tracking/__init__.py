"""Recording comparisons in MLflow. Only `writer`, which runs in a process of its own, imports it."""

from spanfuse.tracking.tracker import Tracker, connect
from spanfuse.tracking.ui import serve_ui

__all__ = ["Tracker", "connect", "serve_ui"]
