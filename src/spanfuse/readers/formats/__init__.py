"""One function for each file format. To add a format, write its function and list its endings in FORMATS."""

import re
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from spanfuse.errors import InputError
from spanfuse.readers import limits
from spanfuse.readers.cells import folded
from spanfuse.readers.formats import arrays, delimited, instruments, radar
from spanfuse.readers.recording import Channel, Recording
from spanfuse.readers.table import SPREADSHEETS

TEXT = (".csv", ".tsv", ".txt", ".dat", ".asc", ".tab", "")
FORMATS: dict[str, Callable[[Path], Recording]] = {
    **dict.fromkeys((*TEXT, *SPREADSHEETS), delimited.read_table),
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".mat": arrays.read_mat,
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), arrays.read_hdf5),
    **dict.fromkeys((".parquet", ".pq"), arrays.read_parquet),
    ".wav": instruments.read_wav,
    ".tdms": instruments.read_tdms,
    **dict.fromkeys((".uff", ".unv", ".uff58"), instruments.read_uff),
    ".lvm": instruments.read_lvm,
    ".dzt": radar.read_dzt,
    ".dt1": radar.read_dt1,
}
# Such as X118_ or run7_. It is recognised by its form, so that one file alone gives the names that many would.
FILE_NUMBER = re.compile(r"(?:[a-z]?\d{3,}|(?:run|test|trial|rec|record|file|meas|hit)_?\d+)[_/](?=[a-z])", re.I)


def read_recording(path: Path) -> Recording:
    """Its channels are float32 and have distinct names."""
    # What libraries warn of in a file is either refused here or found by the checks, in the user's terms.
    with limits.reading(path), warnings.catch_warnings(action="ignore"):
        reader = FORMATS.get(path.suffix.lower())
        if reader is None:
            raise InputError(f"its format is not known. These are: {' '.join(FORMATS).replace('  ', ' ')}.")
        recording = reader(path)
        recording.channels = [channel for channel in recording.channels if channel.values.size]
        if not recording.channels:
            raise InputError("it holds no signal: no series of real numbers, other than time.")
        for channel in recording.channels:
            channel.values = np.asarray(channel.values, dtype=np.float32)
            channel.rate_hz = float(channel.rate_hz) if 0 < channel.rate_hz < np.inf else np.nan
    _name(recording.channels)
    return recording


def _name(channels: list[Channel]) -> None:
    prefixes = {match[0] if (match := FILE_NUMBER.match(channel.name)) else "" for channel in channels}
    prefix = prefixes.pop() if len(prefixes) == 1 else ""
    seen: Counter[str] = Counter()
    for number, channel in enumerate(channels, 1):
        name = channel.name.removeprefix(prefix).strip() or f"ch{number}"
        seen[folded(name)] += 1
        channel.name = name if seen[folded(name)] == 1 else f"{name}_{seen[folded(name)]}"
        channel.prefix = prefix
