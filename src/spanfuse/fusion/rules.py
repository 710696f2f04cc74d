"""Decision-level rules: pure functions from members' probabilities to one set of probabilities.

Votes are (members, samples, classes), NaN where a member has nothing to say. A sample with no vote stays NaN.
"""

import numpy as np

from spanfuse.data import Array

MEMBERS = 0
FLOOR = 1e-6  # keeps one overconfident member from vetoing the rest
TIE_BREAK = 1e-3  # of a vote


def majority(votes: Array, weights: Array | None = None) -> Array:
    """Count each member's first choice, by its weight. A tie goes to the more probable class."""
    weights, average = _weights(votes, weights), mean(votes)
    choices = votes == votes.max(axis=-1, keepdims=True)
    tally = (weights * choices / np.maximum(choices.sum(axis=-1, keepdims=True), 1)).sum(axis=MEMBERS)
    alone = _present(votes).sum(axis=MEMBERS) < 2
    return np.where(alone, average, _normalised(tally + TIE_BREAK * average))


def mean(votes: Array, weights: Array | None = None) -> Array:
    """Average the members' probabilities."""
    return _normalised(np.nansum(_weights(votes, weights) * votes, axis=MEMBERS))


def product(votes: Array, weights: Array | None = None, prior: Array | None = None) -> Array:
    """Multiply the members' probabilities, as for independent sensors, counting the classes' prior once."""
    log_prior = np.zeros(votes.shape[-1], dtype=votes.dtype) if prior is None else logs(prior).astype(votes.dtype)
    evidence = np.nansum(_weights(votes, weights) * (logs(votes) - log_prior), axis=MEMBERS)
    return np.where(_present(votes).any(axis=MEMBERS), softmax(evidence + log_prior), np.nan)


def dempster_shafer(votes: Array, reliability: Array | None = None) -> Array:
    """Dempster's rule, each member's belief discounted by its reliability."""
    log_masses, _ = _log_masses(votes, reliability)
    return np.where(_present(votes).any(axis=MEMBERS), softmax(log_masses), np.nan)


def conflict(votes: Array, reliability: Array | None = None) -> Array:
    """(samples,): the share of belief that Dempster's rule discards as contradictory."""
    log_masses, log_ignorance = _log_masses(votes, reliability)
    return np.clip(1 - np.exp(log_masses).sum(axis=-1) - np.exp(log_ignorance[:, 0]), 0, 1)


def _log_masses(votes: Array, reliability: Array | None) -> tuple[Array, Array]:
    """The combined mass on each class, and on "any class"; in logs, so that many members do not underflow."""
    trust = np.minimum(_weights(votes, reliability).astype(float), 1 - FLOOR) * _present(votes)
    log_plausible = np.log(trust * np.nan_to_num(votes) + 1 - trust).sum(axis=MEMBERS)
    log_ignorance = np.log1p(-trust).sum(axis=MEMBERS)
    beyond_ignorance = np.maximum(-np.expm1(log_ignorance - log_plausible), np.finfo(float).tiny)
    return log_plausible + np.log(beyond_ignorance), log_ignorance


def logs(probabilities: Array) -> Array:
    return np.log(np.maximum(probabilities, FLOOR))


def softmax(scores: Array) -> Array:
    return _normalised(np.exp(scores - scores.max(axis=-1, keepdims=True)))


def _normalised(values: Array) -> Array:
    total = values.sum(axis=-1, keepdims=True)
    return values / np.where(total > 0, total, np.nan)


def _present(votes: Array) -> Array:
    return ~np.isnan(votes[..., :1])


def _weights(votes: Array, weights: Array | None) -> Array:
    return np.asarray(np.ones(len(votes)) if weights is None else weights, dtype=votes.dtype)[:, None, None]
