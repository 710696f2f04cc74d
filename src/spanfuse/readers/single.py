"""One recording file as a data set without labels."""

from pathlib import Path

import pandas as pd

from spanfuse.data.dataset import Dataset, Source
from spanfuse.readers.formats import read_recording
from spanfuse.readers.hits import cut_at_hits, is_hammer
from spanfuse.readers.recording import MAX_CHANNELS
from spanfuse.readers.selection import Selection
from spanfuse.readers.sources import as_channels


def read_single(path: Path, selection: Selection) -> Dataset:
    """One record; or one for each trace, if the file is a radar line or has more rows than a rig has sensors."""
    recording = read_recording(path)
    channels, notes = recording.channels, recording.notes
    count = max(len(channel.traces) for channel in channels)
    if count > MAX_CHANNELS or channels[0].positions_m is not None:
        channels = [channel for channel in channels if len(channel.traces) == count]
        records = pd.DataFrame({"id": [f"{path.name}:{trace}" for trace in range(count)]})
    else:
        if count > 1:
            notes.append(
                f"The {count} rows of {path.name} are read as sensors. For traces, use NAME_trace in a manifest."
            )
        channels, records = as_channels(channels), pd.DataFrame({"id": [path.name]})
    sources = {}
    for name, index in selection.choose(channels).items():
        channel = channels[index]
        sources[name] = Source.waveform(channel.traces, selection.rate(channel.rate_hz, path), channel.unit)
    dataset = Dataset(records, sources, name=path.stem, notes=notes)
    if selection.hits and sources:
        hammer = next(filter(is_hammer, channels), None)
        return cut_at_hits(dataset, dict(enumerate(hammer.traces)) if hammer else {})
    return dataset
