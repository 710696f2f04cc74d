"""Arrays of signals to arrays of features. Nothing here learns from data, so features can serve every fold."""

from typing import Any

from spanfuse.features.feature import FEATURES, Feature

__all__ = ["FEATURES", "Feature"]


def __getattr__(name: str) -> Any:
    # The transformers import scikit-learn, which a prediction does not need.
    if name.endswith("Features"):
        from spanfuse.features import transformers

        return getattr(transformers, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
