"""Learning how far to trust scores, from held-out outputs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spanfuse.data import Array
from spanfuse.fusion.rules import logs, softmax

PULL = 20.0  # in records: how strongly stacking weights are drawn towards their first guess
RESERVE = 0.15  # of the weight, shared equally, so that some member still speaks when the best ones fail
MOST_SAMPLES = 4000  # a few weights need no more


@dataclass(frozen=True, eq=False)
class Calibration:
    """Probabilities as softmax(sharpness * scores + offset)."""

    sharpness: float
    offset: Array  # (classes,)

    @classmethod
    def fit(cls, scores: Array, y: Array, prior: Array | None = None, lacking: float = 1.0) -> Self:
        """Temperature scaling. With a prior, also how much of it the scores lack: Platt's method for two classes.

        `lacking` is the first guess at that: 1 for likelihoods, 0 for log-probabilities.
        """
        log_prior = np.zeros(scores.shape[1]) if prior is None else logs(prior) - logs(prior).mean()
        rows = _usable(~np.isnan(scores[:, 0]), y)
        if not len(rows):
            return cls(1.0, (lacking * log_prior).astype(np.float32))
        # A class may be rarer among the held-out samples than in the prior, or absent, as if it lies in one block.
        shift = _class_shift(y[rows], prior)
        evidence = np.stack([scores[rows], np.broadcast_to(log_prior, scores[rows].shape)])
        # The penalty keeps a held-out set with no mistakes from asking for infinite confidence.
        start, penalty = np.array([1.0, lacking]), np.diag([0.1, 0.5])
        sharpness, share = _fit(evidence, y[rows], start, penalty, [0.01, -5], shift)
        return cls(float(sharpness), (share * log_prior).astype(np.float32))

    def __call__(self, scores: Array) -> Array:
        return softmax(self.sharpness * scores + self.offset)


def stacking_weights(votes: Array, y: Array, prior: Array, independent: int) -> Array:
    """Non-negative weights for the product rule.

    With few `independent` records they stay close to the inverse square of each member's own loss.
    """
    count = len(votes)
    rows = _usable(np.isfinite(votes[..., 0]).sum(axis=0) > 0, y)
    if count == 1 or not len(rows):
        return np.full(count, 1 / count)
    evidence = np.nan_to_num(logs(votes[:, rows]) - logs(prior))
    losses = -logs(votes[:, rows, y[rows]])
    answers = np.count_nonzero(~np.isnan(losses), axis=1)
    # One more answer, at chance, keeps a member that was seldom present from seeming perfect.
    shares = ((np.nansum(losses, axis=1) + np.log(len(prior))) / (answers + 1)) ** -2
    shares /= shares.sum()
    departure = np.eye(count) - shares[:, None]
    penalty = PULL * np.sqrt(max(1, len(rows) / max(independent, 1))) * departure.T @ departure + 0.1
    weights = _fit(evidence, y[rows], shares, penalty, [1e-4] * count, logs(prior) + _class_shift(y[rows], prior))
    return (1 - RESERVE) * weights + RESERVE * weights.mean()


def _class_shift(y: Array, prior: Array | None) -> Array | int:
    """What turns log-probabilities under `prior` into those under the classes' shares in `y`."""
    return 0 if prior is None else logs(np.bincount(y, minlength=len(prior)) / len(y)) - logs(prior)


def _usable(present: Array, y: Array) -> Array:
    """None where only one class was held out: that cannot show how well two are told apart."""
    rows = np.flatnonzero(present & (y >= 0))
    if len(np.unique(y[rows])) < 2:
        return rows[:0]
    return rows if len(rows) <= MOST_SAMPLES else rows[np.linspace(0, len(rows) - 1, MOST_SAMPLES).astype(int)]


def _fit(
    evidence: Array, y: Array, start: Array, penalty: Array, lowest: list[float], offset: Array | int = 0
) -> Array:
    """Minimise the log loss of softmax(weights . evidence + offset), plus a quadratic penalty about `start`."""
    from scipy.optimize import minimize

    # Classes first: reductions over a short last axis are slow.
    flat = np.ascontiguousarray(evidence.transpose(0, 2, 1), dtype=float).reshape(len(evidence), -1)
    true = np.arange(len(y)) + y * len(y)
    observed, base = flat[:, true].sum(axis=1), np.reshape(offset, (-1, 1))

    def loss(weights: Array) -> tuple[float, Array]:
        scores = (weights @ flat).reshape(-1, len(y)) + base
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        total = odds.sum(axis=0)
        pull = penalty @ (weights - start)
        value = np.log(total).sum() - scores.ravel()[true].sum() + pull @ (weights - start) / 2
        return value / len(y), (flat @ (odds / total).ravel() - observed + pull) / len(y)

    bounds = [(low, None) for low in lowest]
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6, "maxiter": 60}).x
