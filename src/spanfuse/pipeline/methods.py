"""From members' scores to every method's probabilities: all that is learnt from held-out outputs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from spanfuse.data import Array
from spanfuse.fusion import Calibration, HeldOut, Rule
from spanfuse.fusion.rules import logs, product
from spanfuse.fusion.smoothing import RADII, Neighbourhood, Smoothing
from spanfuse.metrics import log_losses
from spanfuse.models import Classifier
from spanfuse.pipeline.members import Member
from spanfuse.pipeline.recipe import Recipe

ALL_MEMBERS = "decision: all members"
MOST_MISSING = 1 / 3  # of a stack's weight, on the members of single sources that a sample lacks
DOUBT = 0.005  # the chance that a member is simply wrong, as on a kind of record that it never saw


@dataclass(frozen=True, eq=False)
class Method:
    """A row of the results: one member, several pooled, or a rule over the single sources."""

    name: str
    level: str
    sources: list[str]
    members: list[int]
    rule: Rule | None = None
    calibration: Calibration | None = None

    @property
    def over_sources(self) -> bool:
        return self.level == "decision" and self.name != ALL_MEMBERS


@dataclass(frozen=True, eq=False)
class Fusion:
    calibrations: list[Calibration]  # one per member
    methods: list[Method]
    prior: Array
    smoothing: Smoothing

    @classmethod
    def fit(
        cls, recipe: Recipe, members: list[Member], scores: Array, truth: HeldOut, near: Neighbourhood | None
    ) -> tuple[Self, dict[str, Array]]:
        """Learn from held-out `scores` (members, samples, classes), and give each method's probabilities for them."""
        calibrations = [
            _calibration(recipe.learners[member.learner].classifier, own, truth)
            for member, own in zip(members, scores, strict=True)
        ]
        votes = _calibrated(calibrations, scores)
        methods = _pools(members, votes, truth)
        singles = [method for method in methods if method.level == "single"]
        if "decision" in recipe.levels and len(singles) > 1:
            sources = [method.sources[0] for method in singles]
            used = [member for method in singles for member in method.members]
            verdicts = np.stack([_pooled(method, votes) for method in singles])
            if len(recipe.learners) > 1 and len(members) > len(methods) and recipe.rules is None:
                methods.append(_pool(ALL_MEMBERS, "decision", sources, list(range(len(members))), votes, truth))
            for name in recipe.rules_for(len(truth.prior)):
                methods.append(Method(f"decision: {name}", "decision", sources, used, Rule.fit(name, verdicts, truth)))
        fusion = cls(calibrations, methods, truth.prior, Smoothing())
        plain = fusion.unsmoothed(scores)
        if near and recipe.smooth:
            fusion = replace(fusion, smoothing=_best_smoothing(plain[fusion.ranked(recipe)[0]], truth, near))
        methods = [fusion._recalibrated(method, plain[method.name], truth, near) for method in methods]
        fusion = replace(fusion, methods=methods)
        return fusion, fusion.finished(plain, near)

    @property
    def singles(self) -> list[Method]:
        return [method for method in self.methods if method.level == "single"]

    def method(self, name: str) -> Method:
        return next(method for method in self.methods if method.name == name)

    def ranked(self, recipe: Recipe) -> list[str]:
        """The methods that may be selected, in the order that they are trusted before any evidence."""
        order = ("decision", "feature", "data", "single")
        allowed = [method for method in self.methods if method.level in recipe.levels] or self.methods
        return [method.name for method in sorted(allowed, key=lambda m: (order.index(m.level), -len(m.sources)))]

    def unsmoothed(self, scores: Array) -> dict[str, Array]:
        votes = _calibrated(self.calibrations, scores)
        found = {method.name: _pooled(method, votes) for method in self.methods if not method.over_sources}
        verdicts = np.array([found[method.name] for method in self.singles])
        return found | {m.name: m.rule.combine(verdicts) for m in self.methods if m.over_sources and m.rule}

    def finished(self, plain: dict[str, Array], near: Neighbourhood | None) -> dict[str, Array]:
        finished = {}
        for method in self.methods:
            smooth = self.smoothing(plain[method.name], near)
            finished[method.name] = method.calibration(logs(smooth)) if method.calibration else smooth
        return finished

    def answer(self, selected: str, finished: dict[str, Array], usable: dict[str, Array]) -> Array:
        """The selected method's probabilities; where it lacks a source that it needs, the product of the rest."""
        method, answer = self.method(selected), finished[selected]
        lacking = np.isnan(answer[:, 0])
        if method.level in ("data", "feature"):
            lacking |= ~np.all([usable[source] for source in method.sources], axis=0)
        elif method.rule and method.rule.name == "stacking" and len(method.sources) > 1:
            # Weights learnt beside a strong source undervalue the others once it is gone.
            present = np.array([usable[source] for source in method.sources])
            lacking |= (self._source_shares(method, method.rule) @ ~present > MOST_MISSING) | (present.sum(axis=0) < 2)
        if not lacking.any() or not self.singles:
            return answer
        rest = finished.get("decision: product")
        if rest is None:
            rest = product(np.stack([finished[single.name] for single in self.singles]), prior=self.prior)
        return np.where(lacking[:, None], rest, answer)

    def _source_shares(self, method: Method, rule: Rule) -> Array:
        weights = rule.weights
        if not method.over_sources:
            weights = np.array([weights[np.isin(method.members, single.members)].sum() for single in self.singles])
        return weights / rule.weights.sum()

    def _recalibrated(self, method: Method, plain: Array, truth: HeldOut, near: Neighbourhood | None) -> Method:
        if not (truth.y >= 0).any() or (method.rule is None and not self.smoothing.radius):
            return method
        # A vote must keep its winner, so it is only sharpened.
        keeps_winner = method.over_sources and method.rule is not None and method.rule.counts_votes
        scores = logs(self.smoothing(plain, near))
        return replace(method, calibration=Calibration.fit(scores, truth.y, None if keeps_winner else truth.prior, 0))


def _calibration(classifier: Classifier, scores: Array, truth: HeldOut) -> Calibration:
    prior = None if getattr(classifier, "fixed", False) else truth.prior
    return Calibration.fit(scores, truth.y, prior, lacking=getattr(classifier, "gives_likelihoods", False))


def _calibrated(calibrations: list[Calibration], scores: Array) -> Array:
    votes = np.stack([calibration(own) for calibration, own in zip(calibrations, scores, strict=True)])
    return (1 - DOUBT) * votes + DOUBT / votes.shape[-1]


def _pools(members: list[Member], votes: Array, truth: HeldOut) -> list[Method]:
    """A method for each level and set of sources, which pools the members of every learner there."""
    views: dict[tuple[str, tuple[str, ...]], list[int]] = {}
    for number, member in enumerate(members):
        views.setdefault((member.level, tuple(member.sources)), []).append(number)
    every = {source for member in members for source in member.sources}
    methods = []
    for (level, sources), own in views.items():
        label = "all sources" if level != "single" and set(sources) == every else " + ".join(sources)
        methods.append(_pool(f"{level}: {label}", level, list(sources), own, votes, truth))
    return methods


def _pool(name: str, level: str, sources: list[str], members: list[int], votes: Array, truth: HeldOut) -> Method:
    return Method(
        name, level, sources, members, Rule.fit("stacking", votes[members], truth) if len(members) > 1 else None
    )


def _pooled(method: Method, votes: Array) -> Array:
    return method.rule.combine(votes[method.members]) if method.rule else votes[method.members[0]]


def _best_smoothing(plain: Array, truth: HeldOut, near: Neighbourhood) -> Smoothing:
    def loss(smoothing: Smoothing) -> float:
        scores = logs(smoothing(plain, near))
        return held_out_losses(Calibration.fit(scores, truth.y, truth.prior, 0)(scores), truth).sum()

    return min((Smoothing(radius, near.step) for radius in RADII), key=loss)


def held_out_losses(probabilities: Array, truth: HeldOut) -> Array:
    """Each scored sample's log loss; one with no prediction gets the prior's."""
    scored = truth.y >= 0
    return log_losses(truth.y[scored], np.where(np.isnan(probabilities), truth.prior, probabilities)[scored])
