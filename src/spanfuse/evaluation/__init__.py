"""Scoring methods on data that they never saw."""

from spanfuse.evaluation.result import Assessment, Comparison, Result

__all__ = ["Assessment", "Comparison", "Result"]
