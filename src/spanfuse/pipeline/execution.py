"""Where jobs run, what is remembered, and who hears of progress. None of it changes a result."""

import hashlib
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from spanfuse.models import Classifier
from spanfuse.pipeline.cache import Cache, digest
from spanfuse.pipeline.members import Job, Outcome, run
from spanfuse.pipeline.threads import one_thread

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # yields results in order


def run_alone(jobs: list[Job]) -> list[Outcome]:
    with one_thread():
        return run(jobs)


@dataclass(frozen=True)
class Execution:
    n_jobs: int = 1
    cache: Cache | None = None
    journal: Path | None = None  # Optuna's; without one a search is not resumable
    cluster: Map | None = None
    on_progress: Callable[[float], None] | None = None  # with the share of all work that is done
    span: tuple[float, float] = (0.0, 1.0)

    def part(self, start: float, stop: float) -> Self:
        """For a step that makes up this stretch of the present work."""
        low, high = self.span
        return replace(self, span=(low + start * (high - low), low + stop * (high - low)))

    def report(self, share: float) -> None:
        if self.on_progress:
            self.on_progress(self.part(share, share).span[0])

    def run(self, jobs: Iterable[Job], count: int, processes: bool) -> list[Outcome]:
        """Outcomes in order. Jobs are taken only as workers need them, since each holds a copy of its features."""
        outcomes: dict[int, Outcome] = {}
        sent: list[list[tuple[int, str]]] = []

        def unknown() -> Iterator[tuple[int, str, Job]]:
            for number, job in enumerate(jobs):
                key = _key(job) if self.cache else ""
                if self.cache and (known := self.cache.get(key)):
                    outcomes[number] = known
                    self.report(len(outcomes) / count)
                else:
                    yield number, key, job

        def batches() -> Iterator[list[Job]]:
            for _, group in groupby(unknown(), lambda entry: _batch_key(entry[0], entry[2].classifier)):
                batch = list(group)
                sent.append([(number, key) for number, key, _ in batch])
                yield [job for _, _, job in batch]

        for position, results in enumerate(self._map(batches(), processes)):
            for (number, key), outcome in zip(sent[position], results, strict=True):
                outcomes[number] = outcome
                if self.cache and not outcome.failure:
                    self.cache.put(key, outcome)
            self.report(len(outcomes) / count)
        return [outcomes[number] for number in range(count)]

    def _map(self, batches: Iterable[list[Job]], processes: bool) -> Iterator[list[Outcome]]:
        if self.cluster:
            return self.cluster(run_alone, batches)
        from joblib import Parallel, delayed

        # joblib renews a worker that has grown, as by loading torch, and loses no job over it.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        pool = Parallel(self.n_jobs, backend="loky" if processes else "threading", return_as="generator", batch_size=1)
        return pool(delayed(run_alone if processes else run)(batch) for batch in batches)


def _batch_key(number: int, classifier: Classifier) -> object:
    return repr(classifier) if getattr(classifier, "on_gpu", False) else number


def _key(job: Job) -> str:
    settings = (job.classifier, own_code(job.classifier), job.classes, job.baseline, job.seed)
    return digest(settings, job.x, job.y, *(job.held_out or ()))


def own_code(classifier: Classifier) -> list[str]:
    """Hashes of a user's own network or estimator, whose edits must not be served from the cache."""
    return [_source_hash(name) for name in _modules(classifier)]


def _modules(classifier: Classifier) -> list[str]:
    names = [getattr(classifier, "architecture", "").rpartition(".")[0]]
    if hasattr(classifier, "estimator"):
        parts = [classifier.estimator, *classifier.estimator.get_params().values()]
        names += [type(part).__module__ for part in parts if hasattr(part, "fit")]
    return [name for name in names if name and name.partition(".")[0] not in ("spanfuse", "sklearn")]


def _source_hash(module: str) -> str:
    """Code with no file, as in a notebook, may have changed at any time."""
    try:
        spec = find_spec(module)
        return hashlib.sha256(Path((spec and spec.origin) or "").read_bytes()).hexdigest()
    except (ImportError, ValueError, OSError):
        return uuid.uuid4().hex
