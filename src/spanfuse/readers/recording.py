"""What every format reads to."""

from dataclasses import dataclass, field

import numpy as np

from spanfuse.data.dataset import Array

MAX_CHANNELS = 32  # an array with more rows and columns than this holds traces


@dataclass
class Channel:
    name: str  # empty if the file gives none
    values: Array  # (samples,), or (traces, samples)
    rate_hz: float = np.nan
    unit: str = ""
    positions_m: Array | None = None  # of each trace along a radar line
    prefix: str = ""  # taken off the name, because it numbers the file

    @property
    def traces(self) -> Array:
        return self.values if self.values.ndim == 2 else self.values[None]


@dataclass
class Recording:
    channels: list[Channel]
    notes: list[str] = field(default_factory=list)
