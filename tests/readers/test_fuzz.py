"""Damaged files end in data or an InputError; any other exception or a warning fails."""

import random

import numpy as np
import pytest

from spanfuse.errors import InputError
from spanfuse.readers import describe

ROUNDS = 150
PIECES = [
    *(bytes([byte]) for byte in b',;\t\n\r "#.-:0159e[{\0\xff\x80'),
    b"nan",
    b"inf",
    b"1e999",
    b"\n\n",
    b"01/02/03",
]
MATRIX = "length_unit: m\nsources:\n  a: {kind: matrix, file: matrix.txt, rows: x, spacing: 2, headers: true}\n"
TABLE = "  b: {kind: table, file: points.csv, unit: V}\n"
LABELS = "labels: {default: sound, areas: [{label: void, polygon: [[0, 0], [5, 0], [2, 6]]}]}\ngrid: {spacing: 1}\n"


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(min(len(content), rng.choice([60, 10**6])) + 1)
        length = rng.choice([0, 1, 1, 1, 4, 30, 10**6] if rng.random() < 0.3 else [1])
        content[at : at + length] = rng.choice([*PIECES, b"", rng.randbytes(min(length, 4))])
    return bytes(content)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "target",
    [
        "r.csv",
        "spaced.txt",
        "stamped.csv",
        "m.csv",
        "r.npy",
        "r.DZT",
        "r.DT1",
        "r.HD",
        "s.yaml",
        "matrix.txt",
        "points.csv",
    ],
)
def test_a_damaged_file_gives_data_or_a_clear_error(write, dzt, dt1, target):
    traces = np.arange(60, dtype="<i2").reshape(6, 10) ** 2
    files = {
        "r.csv": "Title\ntime;a (g);b\n" + "".join(f"0,{n:02};{n % 3},5;-{n % 4}\n" for n in range(14)),
        "spaced.txt": "".join(f"{n / 8} {n % 3}e-2\n" for n in range(14)),
        "stamped.csv": "when,a\n" + "".join(f"2024-03-01 10:00:{n:02},{n % 3}.5\n" for n in range(14)),
        "m.csv": "id,label,file,start,stop,ie_file,ie_trace,ie_sample_rate,er_value,x,time\n"
        + "".join(f"r{n},c{n % 2},r.csv,0,0.1,r.npy,{n},100,1.5,{n},2024-03-0{n + 1}\n" for n in range(3)),
        "r.npy": traces.T.copy(),
        "r.DZT": dzt(traces[:, None]),
        **dict(zip(("r.DT1", "r.HD"), dt1(traces), strict=True)),
        "s.yaml": MATRIX + TABLE + LABELS,
        "matrix.txt": ",A,B\n1,1.5,2\n2,3,4\n3,5,6\n",
        "points.csv": "x,y,value\n0,0,1.5\n0,2,2\n2,2,3\n",
    }
    paths = {name: write(name, content) for name, content in files.items()}
    data = paths[{"r.HD": "r.DT1", "matrix.txt": "s.yaml", "points.csv": "s.yaml"}.get(target, target)]
    assert describe(data)["channels"]
    original, rng = paths[target].read_bytes(), random.Random(target)
    for _ in range(ROUNDS):
        write(target, damaged(original, rng))
        try:
            assert describe(data)["channels"]
        except InputError as error:
            assert data.name in str(error)
