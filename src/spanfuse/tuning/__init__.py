"""Searching settings with Optuna."""

from spanfuse.tuning.journal import Journal
from spanfuse.tuning.search import Search, Study, search

__all__ = ["Journal", "Search", "Study", "search"]
