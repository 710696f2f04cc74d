"""Lists the recordings that the published figures use: the first 2 s of each file that has all three sensors."""

import csv
import re
from pathlib import Path

FOLDER = Path(__file__).parent
ONE_SENSOR = "028"  # the folders of 0.028 in faults

files = [path.relative_to(FOLDER / "data") for path in FOLDER.glob("data/**/*_?.mat")]
with (FOLDER / "cwru.csv").open("w", newline="") as manifest:
    rows = csv.writer(manifest, lineterminator="\n")
    rows.writerow(["id", "label", "group", "file", "stop", "sample_rate"])
    for file in sorted(files, key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(9), file.as_posix())):
        if ONE_SENSOR not in file.parts:
            motor_load = file.stem[-1]
            rows.writerow([file.as_posix(), file.parent.as_posix(), motor_load, f"data/{file.as_posix()}", 2, 12000])
