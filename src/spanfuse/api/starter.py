"""A new study folder: a template, example recordings, and a git and DVC repository."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

from spanfuse.api.studies import load
from spanfuse.data import Dataset
from spanfuse.errors import InputError

TEMPLATE = Path(__file__).with_name("new_study")
# Wheels leave out hidden files, so these are not in the template.
HIDDEN = {
    ".gitignore": "/prepared.parquet\n/results/\n/dvc_plots/\n/runs/\n__pycache__/\n",
    ".dvcignore": "__pycache__/\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
}
EXAMPLE = ("data=laboratory", "data.channels=[A,C,E]", "data.simulate.damage.states=[3,20]")
DAYS = ("data.simulate.days=3", "data.simulate.splits=null")


def create_study(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if found := next((path for path in folder.iterdir() if path.name != ".git"), None):
            raise InputError(f"{folder} already holds {found.name}. Give a new or empty folder.")
        example = load(None, *EXAMPLE, *DAYS)
        # Path by path, because copytree would also copy the permissions of a read-only installation.
        texts = {
            path.relative_to(TEMPLATE).as_posix(): path.read_text("utf-8")
            for path in TEMPLATE.rglob("*")
            if path.is_file() and path.suffix != ".pyc"
        }
        for name, text in (texts | HIDDEN | _recordings(example)).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}. Give a new or empty folder.") from error
    if shutil.which("git"):
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)


def _recordings(dataset: Dataset) -> dict[str, str]:
    """A file for each record, as a logger would save it, and their manifest."""
    names = [f"hits/{number}.csv" for number in range(1, len(dataset) + 1)]
    manifest = dataset.records[["id", "label", "group"]].assign(file=names, simulated="yes")
    tables = {"records.csv": manifest}
    rate_hz = next(iter(dataset.sources.values())).rates_hz[0]
    for row, name in enumerate(names):
        signals = pd.DataFrame({channel: source.readings[row] for channel, source in dataset.sources.items()})
        signals.insert(0, "time (s)", np.arange(len(signals)) / rate_hz)
        tables[name] = signals
    return {
        f"data/{name}": table.to_csv(index=False, float_format="%.5g", lineterminator="\n")
        for name, table in tables.items()
    }
