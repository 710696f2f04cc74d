import struct

import numpy as np
import pytest


@pytest.fixture
def write(tmp_path):
    """Write text, bytes or an array under the test's folder."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            np.save(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def dzt():
    """The bytes of a DZT file, from stored values of shape (traces, channels, samples)."""

    def dzt(scans, header_blocks=None, range_ns=10.0, traces_per_m=50.0):
        _, channels, samples = scans.shape
        block = bytearray(1024)
        struct.pack_into("<4H", block, 0, 0xFF, header_blocks or 1024, samples, 8 * scans.itemsize)
        struct.pack_into("<f", block, 14, traces_per_m)
        struct.pack_into("<f", block, 26, range_ns)
        struct.pack_into("<H", block, 52, channels)
        return bytes(block * channels).ljust(1024 * (header_blocks or 0), b"\0") + scans.tobytes()

    return dzt


@pytest.fixture(scope="session")
def dt1():
    """The bytes of a DT1 file and the text of its HD, from int16 values of shape (traces, samples)."""

    def dt1(traces):
        count, samples = traces.shape
        headers = (struct.pack("<6f", n + 1, 2 * n, samples, 0, 0, 2).ljust(128, b"\0") for n in range(count))
        hd = f"NUMBER OF TRACES = {count}\nNUMBER OF PTS/TRC = {samples}\nTOTAL TIME WINDOW = 20\nPOSITION UNITS = ft\n"
        return b"".join(header + trace.tobytes() for header, trace in zip(headers, traces, strict=True)), hd

    return dt1
