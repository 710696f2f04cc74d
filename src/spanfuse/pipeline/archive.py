"""Fitted objects as one safetensors file: arrays, and a JSON tree that says how they fit together. No pickle."""

import json
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from spanfuse.data import Array
from spanfuse.errors import InputError

# The only classes that a file can name, with their modules. Their names and fields are the saved format.
STORED = {
    "Layout": "data.layout",
    "Timing": "data.layout",
    "Feature": "features.feature",
    "Calibration": "fusion.calibration",
    "Rule": "fusion.fitted",
    "Smoothing": "fusion.smoothing",
    "Sets": "fusion.sets",
    "Reference": "fusion.p_values",
    "Familiarity": "models.familiarity",
    "Modes": "models.resonances",
    "Resonances": "models.resonances",
    "Detectors": "pipeline.detectors",
    "Monitor": "pipeline.novelty",
    "NoveltyModel": "pipeline.novelty",
    "FittedAligned": "models.aligned",
    "FittedLda": "models.lda",
    "FittedRidge": "models.ridge",
    "FittedNetwork": "models.network",
    "FittedScikit": "models.scikit",
    "FittedSvm": "models.svm",
    "FittedNystroemSvm": "models.nystroem",
    "FittedThreshold": "models.threshold",
    "Kernel": "models.kernels",
    "Resemblance": "models.resemblance",
    "Scaling": "models.scaling",
    "Member": "pipeline.members",
    "Outcome": "pipeline.members",
    "Trained": "pipeline.members",
    "Fusion": "pipeline.methods",
    "Method": "pipeline.methods",
    "Model": "pipeline.model",
}
OWN_NETWORKS = ("spanfuse.models.architectures.TengCnn", "spanfuse.models.architectures.CompactCnn")


class DamageError(Exception):
    """The file is not as it was written."""


def dump(value: object) -> bytes:
    arrays: dict[str, Array] = {}
    value = _encode(value, arrays)
    # One key, since safetensors writes several in an order that changes from run to run.
    return save(arrays, metadata={"tree": json.dumps({"crc32": _checksum(value, arrays), "value": value})})


def load(path: Path, trust_code: bool = False) -> Any:
    """`trust_code` allows a user's own network, whose class is imported by the name in the file."""
    try:
        with safe_open(path, framework="numpy") as file:
            tree = json.loads(file.metadata()["tree"])
            arrays = {str(number): file.get_tensor(str(number)) for number in range(len(file.keys()))}
        if tree["crc32"] != _checksum(tree["value"], arrays):
            raise DamageError("its checksum is wrong")
        return _decode(tree["value"], arrays, trust_code)
    except (SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise DamageError(str(error)) from error


def _checksum(tree: object, arrays: dict[str, Array]) -> int:
    total = crc32(json.dumps(tree).encode())
    for array in arrays.values():
        total = crc32(array.ravel().data, total)
    return total


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[str(len(arrays))] = np.array(value, order="C", copy=None)
        return {"array": str(len(arrays) - 1)}
    if is_dataclass(value):
        name = type(value).__name__
        if name not in STORED:
            raise TypeError(f"{name} is not a stored class")
        return {"class": name, "fields": {key.name: _encode(getattr(value, key.name), arrays) for key in fields(value)}}
    if isinstance(value, dict):
        return {"items": {key: _encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, arrays: dict[str, Array], trust_code: bool) -> Any:
    if isinstance(node, list):
        return [_decode(item, arrays, trust_code) for item in node]
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays[node["array"]]
    parts = node["fields" if "class" in node else "items"]
    items = {key: _decode(item, arrays, trust_code) for key, item in parts.items()}
    if "class" not in node:
        return items
    if node["class"] == "FittedNetwork" and items["architecture"] not in OWN_NETWORKS and not trust_code:
        raise InputError(
            f"this model runs the code {items['architecture']}. If you trust it, add --trust-code "
            "(trust_code=True in Python)."
        )
    return getattr(import_module(f"spanfuse.{STORED[node['class']]}"), node["class"])(**items)
