"""Users' files to a Dataset: a manifest, a path pattern, a survey description, a prepared file or one recording."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from spanfuse.data.dataset import Dataset
from spanfuse.errors import InputError
from spanfuse.readers import limits, summary
from spanfuse.readers.formats import TEXT, read_recording
from spanfuse.readers.hits import cut_at_hits
from spanfuse.readers.manifest import is_manifest, read_manifest
from spanfuse.readers.pattern import is_pattern, read_pattern
from spanfuse.readers.selection import Patterns, Selection
from spanfuse.readers.single import read_single
from spanfuse.readers.table import SPREADSHEETS

__all__ = ["choose", "describe", "is_recording", "read"]


def read(
    data: str | Path,
    *,
    channels: Patterns | None = None,
    exclude: Sequence[str] | None = None,
    sample_rate: float | None = None,
    hits: bool = False,
) -> Dataset:
    """Readings keep their own rate and length.

    `channels` is a list of glob patterns, or a mapping of new name to pattern; `exclude` is a list of patterns.
    `sample_rate` is for files without a time base. `hits` makes a record of each hammer hit.
    """
    selection = Selection(channels, exclude, sample_rate, hits)
    path = Path(data).expanduser()
    return selection.finish(_reader(path)(path, selection))


def is_recording(data: str | Path) -> bool:
    """Whether DATA is one instrument's file, rather than a data set."""
    return _reader(Path(data).expanduser()) is read_single


def describe(data: str | Path, **settings: Any) -> dict[str, Any]:
    """The channels of a recording; for a data set also its records, classes, groups and findings."""
    if not is_recording(data):
        return summary.of_dataset(read(data, **settings))
    selection, channels = Selection(**settings), read_recording(Path(data).expanduser()).channels
    # Force and temperature are listed too: this is where a user learns the names to choose from.
    chosen = {name: channels[index] for name, index in selection.choose(channels, named_by_user=True).items()}
    entries = [summary.of_channel(name, one, selection.rate(one.rate_hz, data)) for name, one in chosen.items()]
    selection.check(len(entries))
    return {"channels": entries}


def choose(dataset: Dataset, selection: Selection) -> Dataset:
    """The reading settings, on a data set whose sources are built already."""
    dataset = selection.apply(dataset)
    return cut_at_hits(dataset, {}) if selection.hits and not dataset.reading.get("hits") else dataset


def _reader(path: Path) -> Callable[[Path, Selection], Dataset]:
    suffix = path.suffix.lower()
    if path.is_dir():
        raise InputError(f'{path} is a folder. Give a manifest, or a pattern such as "{path}/{{label}}/*.csv".')
    if not path.exists():
        if is_pattern(str(path)):
            return read_pattern
        raise InputError(f"{path} does not exist.")
    if suffix in (".yaml", ".yml"):
        return _read_survey
    if _is_store(path):
        return _read_store
    return read_manifest if suffix in (*TEXT, *SPREADSHEETS) and is_manifest(path) else read_single


def _is_store(path: Path) -> bool:
    """By content, because `prepare` writes to any name."""
    with limits.reading(path), path.open("rb") as file:
        if file.read(4) != b"PAR1":
            return False
    from spanfuse.data import store

    return store.is_store(path)


def _read_store(path: Path, selection: Selection) -> Dataset:
    from spanfuse.data import store

    return choose(store.read(path), selection)


def _read_survey(path: Path, selection: Selection) -> Dataset:
    from spanfuse.readers.survey import read_survey

    return choose(read_survey(path), selection)
