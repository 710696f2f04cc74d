"""Combining members' probabilities."""

from spanfuse.fusion.calibration import Calibration
from spanfuse.fusion.fitted import RULES, HeldOut, Rule

__all__ = ["RULES", "Calibration", "HeldOut", "Rule"]
