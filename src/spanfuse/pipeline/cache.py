"""Results on disk, under a hash of everything that they were computed from."""

import hashlib
import os
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from spanfuse.data import Array
from spanfuse.pipeline import archive

LIBRARIES = ("numpy", "scipy", "scikit-learn", "PyWavelets", "torch")
LIMIT_BYTES = 2 * 10**9
OWN_FILES = (".safetensors", ".draft")
CLOCK_STEP_S = 2  # some file systems keep no finer times


@cache
def code_hash() -> str:
    """Changes with any line of spanfuse, and with the versions of the libraries that compute."""
    total = hashlib.sha256(repr([version(name) for name in LIBRARIES]).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        total.update(path.read_bytes())
    return total.hexdigest()


def digest(*inputs: object) -> str:
    """Of arrays by their bytes, and of other values by their repr."""
    total = hashlib.sha256(code_hash().encode())
    for value in inputs:
        if isinstance(value, np.ndarray):
            total.update(repr((value.shape, value.dtype)).encode())
            total.update(np.ascontiguousarray(value).data)
        else:
            total.update(repr(value).encode())
        total.update(b"\0")
    return total.hexdigest()


@dataclass(frozen=True)
class Cache:
    """It only saves time: an entry that cannot be read or written is computed again."""

    folder: Path
    opened: float = field(default_factory=time.time)

    def get(self, key: str) -> Any:
        """None for an entry that is absent or damaged."""
        path = self.folder / f"{key}.safetensors"
        try:
            os.utime(path)  # the least recently used go first
            return archive.load(path, trust_code=True)
        except (OSError, archive.DamageError):
            return None

    def put(self, key: str, value: object) -> None:
        draft = self.folder / f"{uuid.uuid4().hex}.draft"
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(archive.dump(value))
                draft.replace(self.folder / f"{key}.safetensors")
            finally:
                draft.unlink(missing_ok=True)

    def features(self, extract: Callable[[Array], Array], signals: Array, settings: object) -> Array:
        key = digest(settings, signals)
        table = self.get(key)
        if table is None:
            table = extract(signals)
            if not np.may_share_memory(table, signals):  # a network's input is the signals themselves
                self.put(key, table)
        return table

    def trim(self, limit_bytes: int = LIMIT_BYTES) -> None:
        """Remove the entries that were used longest ago, but none that this run used."""
        total = 0
        with suppress(OSError):  # no folder yet, or another run is trimming it
            entries = [(path.stat(), path) for path in self.folder.iterdir() if path.suffix in OWN_FILES]
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                total += status.st_size
                if total > limit_bytes and status.st_mtime < self.opened - CLOCK_STEP_S:
                    path.unlink()
