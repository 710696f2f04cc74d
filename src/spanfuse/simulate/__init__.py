"""Simulated structures and decks: the targets of `conf/data`."""

from spanfuse.simulate.vibration import monitoring, trials

__all__ = ["monitoring", "trials"]
