"""Which class means undamaged."""

from collections.abc import Sequence
from dataclasses import replace

from spanfuse.data.dataset import Dataset
from spanfuse.errors import InputError

UNDAMAGED = ("intact", "sound", "healthy", "undamaged", "normal")
DAMAGED = "damaged"


def find_baseline(classes: Sequence[str], stated: str | None) -> str | None:
    """The stated class, else the only one whose name says that it is undamaged."""
    if stated in classes:
        return stated
    wanted = UNDAMAGED if stated is None else (stated.strip().casefold(),)
    matches = [name for name in classes if name.casefold() in wanted]
    if stated is not None and len(matches) != 1:
        raise InputError(f"baseline={stated} is not one of the labels: {', '.join(classes)}.")
    return matches[0] if len(matches) == 1 else None


def require_baseline(classes: Sequence[str], stated: str | None) -> str:
    baseline = find_baseline(classes, stated)
    if baseline is None:
        raise InputError(f"which of the labels {', '.join(classes)} means undamaged? Say so with baseline=LABEL.")
    return baseline


def damaged_or_not(dataset: Dataset, baseline: str) -> Dataset:
    """Merge the defect types into one class; the column `defect_type` remembers them."""
    labels = dataset.records["label"]
    if "defect_type" in dataset.records and set(dataset.classes) <= {baseline, DAMAGED}:
        return dataset
    merged = labels.where(labels.isna() | (labels == baseline), DAMAGED)
    return replace(dataset, records=dataset.records.assign(label=merged, defect_type=labels))
