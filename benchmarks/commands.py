"""How quickly the command line starts and answers."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from cases import sample_data

SPANFUSE = Path(sys.executable).with_name("spanfuse")
REPEATS = 7


def run(folder: str, *command: object) -> tuple[float, float]:
    """Seconds, and the largest process's peak memory in MB."""
    start, own_home = perf_counter(), os.environ | {"SPANFUSE_HOME": f"{folder}/home"}
    process = subprocess.Popen([str(word) for word in command], cwd=folder, env=own_home, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return perf_counter() - start, usage.ru_maxrss / 1024


def quickest(folder: str, *command: object) -> float:
    return min(run(folder, *command)[0] for _ in range(REPEATS))


def measure() -> list[tuple[str, str, float, float]]:
    bearings = sample_data() / "cwru-drive-end"
    with TemporaryDirectory() as folder:
        settings = ("data.sample_rate=12000", "data.window=2048", "tracking=none", "--out", "run")
        run(folder, SPANFUSE, "compare", bearings / "{label}/*_{group}.mat", *settings)
        predict = ("predict", "run/model", min(bearings.rglob("*.mat")), "--out", "scored")
        pairs = [
            ("`spanfuse --help`", ["--help"], "numpy"),
            ("`predict` of one record, `auto`", predict, "sklearn.svm"),
        ]
        return [
            (
                work,
                f'`python -c "import {module}"`',
                quickest(folder, SPANFUSE, *arguments),
                quickest(folder, sys.executable, "-c", f"import {module}"),
            )
            for work, arguments, module in pairs
        ]
