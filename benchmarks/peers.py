"""aeon's classifiers on the folds in a file. It runs in aeon's own environment: peers.py FOLDS.npz SCORES.npz"""

import os
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
from aeon.classification.convolution_based import HydraClassifier, MiniRocketClassifier, MultiRocketClassifier
from aeon.classification.interval_based import QUANTClassifier

CORES = len(os.sched_getaffinity(0))
PEERS: dict[str, Callable[[], object]] = {
    "MiniRocket": lambda: MiniRocketClassifier(random_state=0, n_jobs=CORES),
    "MultiRocket": lambda: MultiRocketClassifier(random_state=0, n_jobs=CORES),
    "Hydra": lambda: HydraClassifier(random_state=0, n_jobs=CORES),
    "QUANT": lambda: QUANTClassifier(random_state=0),
}


def scores(classifier, x: np.ndarray) -> np.ndarray:
    """The ridge classifiers' margins, because their probabilities are 0 or 1, which would understate their AUC."""
    if isinstance(classifier, QUANTClassifier):
        return classifier.predict_proba(x)
    pipeline = getattr(classifier, "pipeline_", None) or classifier.clf_
    margins = pipeline.decision_function(x)
    return margins if margins.ndim == 2 else np.column_stack([-margins, margins])


def main(folds_path: str, scores_path: str, *names: str) -> None:
    warnings.filterwarnings("ignore", "The number of unique classes")  # from the warm-up
    folds, found = np.load(folds_path), {}
    x, y = folds["x"], folds["y"]
    for name in names or PEERS:
        first = np.unique(y, return_index=True)[1]
        scores(PEERS[name]().fit(x[first], y[first]), x[:2])  # compiles, so that the timing is of the work alone
        start, parts = time.perf_counter(), []
        for train, test in zip(folds["train"], folds["test"], strict=True):
            parts.append(scores(PEERS[name]().fit(x[train], y[train]), x[test]))
        found[name], found[f"{name} seconds"] = np.concatenate(parts), time.perf_counter() - start
    np.savez(scores_path, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
