"""Simulated structures and decks: the targets of `conf/data`."""

from spanfuse.simulate.survey import deck
from spanfuse.simulate.vibration import monitoring, trials

__all__ = ["deck", "monitoring", "trials"]
