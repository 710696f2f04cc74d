"""Results on disk, under a hash of everything that they were computed from."""

import hashlib
import uuid
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

import spanfuse
from spanfuse.pipeline import archive

LIBRARIES = ("numpy", "scipy", "scikit-learn", "PyWavelets", "torch")


@cache
def code_hash() -> str:
    """Changes with any line of spanfuse, and with the versions of the libraries that compute."""
    digest = hashlib.sha256(repr([version(name) for name in LIBRARIES]).encode())
    for path in sorted(Path(spanfuse.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Cache:
    folder: Path

    def path(self, *inputs: object) -> Path:
        digest = hashlib.sha256(code_hash().encode())
        for value in inputs:
            is_array = isinstance(value, np.ndarray)
            digest.update(repr((value.shape, value.dtype) if is_array else value).encode())  # type: ignore[attr-defined]
            digest.update(np.ascontiguousarray(value) if is_array else b"")
        return self.folder / f"{digest.hexdigest()}.safetensors"

    def get(self, path: Path) -> Any:
        """None for an entry that is absent or damaged."""
        try:
            return archive.load(path, trust_code=True)
        except (FileNotFoundError, SafetensorError):
            return None

    def put(self, path: Path, value: object) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid.uuid4().hex}.draft")
        draft.write_bytes(archive.dump(value))
        draft.replace(path)
