"""What `spanfuse inspect` shows, in values that JSON can hold."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spanfuse.data.checks import findings
from spanfuse.data.dataset import Array, Dataset
from spanfuse.data.repair import repair
from spanfuse.readers.recording import Channel


def of_channel(name: str, channel: Channel, rate_hz: float) -> dict[str, Any]:
    traces, samples = channel.traces.shape
    return _entry(name, traces, samples, rate_hz, channel.unit) | _moments([channel.values])


def of_dataset(dataset: Dataset) -> dict[str, Any]:
    """A source's `samples` and `sample_rate` are those of its median reading."""
    channels = []
    for name, source in dataset.sources.items():
        samples, rate_hz = _middle(source.lengths), _middle(source.rates_hz)
        entry = _entry(name, int(source.present.sum()), int(samples), rate_hz, source.unit)
        rates = {"sample_rates": np.unique(source.rates_hz[source.rates_hz > 0]).tolist()}
        channels.append(entry | _moments(source.readings) | rates)
    counts = {
        key: {str(value): int(count) for value, count in dataset.records[column].value_counts().sort_index().items()}
        for key, column in (("classes", "label"), ("groups", "group"))
    }
    return {
        "channels": channels,
        "records": len(dataset),
        **counts,
        "findings": findings(dataset) + repair(dataset).notes,
    }


def _entry(name: str, traces: int, samples: int, rate_hz: float, unit: str) -> dict[str, Any]:
    sample_rate = float(rate_hz) if rate_hz > 0 else None
    return {"name": name, "traces": traces, "samples": samples, "sample_rate": sample_rate, "unit": unit}


def _middle(values: Array) -> float:
    known = np.sort(values[values > 0])
    return known[len(known) // 2] if len(known) else 0


def _moments(arrays: Sequence[Array]) -> dict[str, float | None]:
    """Of the finite samples."""
    values = np.concatenate([array.ravel() for array in arrays])
    values = values[np.isfinite(values)]
    if len(values) == 0:
        return {"mean": None, "std": None}
    return {"mean": float(values.mean(dtype=float)), "std": float(values.std(dtype=float))}
