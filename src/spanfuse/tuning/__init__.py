"""Searching settings with Optuna."""

from spanfuse.tuning.search import Search, Study, search

__all__ = ["Search", "Study", "search"]
