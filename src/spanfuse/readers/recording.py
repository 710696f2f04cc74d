"""What every format reads to."""

from dataclasses import dataclass, field

import numpy as np

from spanfuse.data.dataset import Array

MAX_CHANNELS = 32  # an array with more rows and columns than this holds traces
SAME_RATE = 0.01  # a time column with few decimals gives a rate about this exact


def rates_agree(stated_hz: float, found_hz: float) -> bool:
    """An unknown rate agrees with any."""
    return not abs(stated_hz / found_hz - 1) > SAME_RATE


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
