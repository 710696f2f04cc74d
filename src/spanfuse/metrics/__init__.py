"""Scores and their intervals, from labels and probabilities."""

from spanfuse.metrics.scoring import auc, class_rates, confusion, damage, log_losses, pooled, scores

__all__ = ["auc", "class_rates", "confusion", "damage", "log_losses", "pooled", "scores"]
